import static java.nio.charset.StandardCharsets.UTF_8;

import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import weir.WeirPublisher;

/** Java owns main: weir cuts Reactor's chunks into lines, in lines.c, and gives them back. */
public final class Lines {
    private static native WeirPublisher<byte[]> lines(Publisher<byte[]> chunks);

    public static void main(String[] arguments) {
        System.loadLibrary("lines");
        Flux<byte[]> chunks = Flux.just("to be\nor", " not\nto", " be").map(s -> s.getBytes(UTF_8));
        try (WeirPublisher<byte[]> lines = lines(chunks)) {
            for (byte[] line : Flux.from(lines).toIterable()) {
                System.out.println(new String(line, UTF_8));
            }
        }
    }
}
