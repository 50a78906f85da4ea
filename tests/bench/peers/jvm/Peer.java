import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.Callable;

/** RxJava, Project Reactor, HikariCP and rsocket-java. ../../README.md gives the protocol. */
public final class Peer {
    static final int MILLION = 1_000_000;
    private static final long SECOND = 1_000_000_000L;
    private static final long WARM_UP = 2 * SECOND;

    record Workload(int operations, Callable<Long> run) {}

    /** Boxed before the clock starts. */
    static Long[] input(int fromMillion, int millions) {
        Long[] x = new Long[millions * MILLION];
        Arrays.setAll(x, i -> (fromMillion * MILLION + i) * 2654435761L & 0xffffffffL);
        return x;
    }

    private static void measure(String name, Workload workload) throws Exception {
        for (long first = System.nanoTime(); System.nanoTime() - first < WARM_UP; ) {
            workload.run.call();
        }
        int runs = Integer.parseInt(System.getenv().getOrDefault("REPS", "5"));
        for (long first = System.nanoTime(); runs > 0 && System.nanoTime() - first < SECOND; runs--) {
            long began = System.nanoTime();
            long checksum = workload.run.call();
            double took = System.nanoTime() - began;
            System.out.printf(Locale.ROOT, "%s %.3f %s%n", name, took / workload.operations,
                    Long.toUnsignedString(checksum));
        }
    }

    public static void main(String[] arguments) throws Exception {
        String name = String.join(" ", arguments);
        measure(name, switch (name) {
            case "chain rxjava" -> Rx.chain();
            case "zip rxjava" -> Rx.zip();
            case "flatmap rxjava" -> Rx.flatMap();
            case "groupby rxjava" -> Rx.groupBy();
            case "subscribe rxjava-observeOn" -> Rx.observeOn();
            case "blk rxjava-io" -> Rx.blocking();
            case "chain reactor" -> Reactor.chain();
            case "zip reactor" -> Reactor.zip();
            case "flatmap reactor" -> Reactor.flatMap();
            case "groupby reactor" -> Reactor.groupBy();
            case "subscribe reactor-publishOn" -> Reactor.publishOn();
            case "pool hikari-bag" -> Hikari.pool();
            case "rsocket rsocket-java" -> RSockets.stream(unbounded -> unbounded);
            case "rsocket rsocket-java-limitRate" -> RSockets.stream(all -> all.limitRate(4096));
            case "rsocket-request rsocket-java" -> RSockets.request();
            default -> throw new IllegalArgumentException("no such workload and variant");
        });
        System.exit(0); // Schedulers may have left threads.
    }
}
