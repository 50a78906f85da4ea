import io.rsocket.RSocketErrorException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.Adler32;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.SignalType;
import reactor.core.scheduler.Schedulers;

/** One side of one interaction, as peers.py defines it. */
record Script(String name, int count, int size, int note, String ending, int take, String pace) {
    record Message(byte[] data, byte[] note) {
        Message(byte[] data) {
            this(data, new byte[0]);
        }
    }

    static Script parse(String text) {
        String[] field = text.split(",");
        return new Script(field[0], Integer.parseInt(field[1]), Integer.parseInt(field[2]),
                Integer.parseInt(field[3]), field[4], Integer.parseInt(field[5]), field[6]);
    }

    static String failure(Throwable error) {
        int code = error instanceof RSocketErrorException known ? known.errorCode() : 0;
        return "failed " + code + " " + error.getMessage();
    }

    private static byte[] pattern(int index, int size) {
        byte[] bytes = new byte[size];
        for (int i = 0; i < size; i++) {
            bytes[i] = (byte) ((index + i) % 251);
        }
        return bytes;
    }

    Message message(int index) {
        return new Message(pattern(index, size), pattern(index, note));
    }

    Flux<Message> source() {
        AtomicInteger sent = new AtomicInteger();
        Mono<Message> end = switch (ending) {
            case "fail" -> Mono.error(new IllegalStateException(name + " gave up"));
            case "wait" -> Mono.never();
            default -> Mono.empty();
        };
        return Flux.range(0, count < 0 ? Integer.MAX_VALUE : count)
                .map(i -> message(sent.getAndIncrement()))
                .concatWith(end)
                .doFinally(signal -> Peer.say(name, "sent", sent,
                        signal == SignalType.CANCEL ? "cancelled" : "ended"));
    }

    /** Take the payload of a request, and give the answers. */
    Flux<Message> answer(Message request) {
        consume(Mono.just(request));
        return source();
    }

    void consume(Publisher<Message> in) {
        in.subscribe(new Sink(this));
    }

    private static final class Sink extends BaseSubscriber<Message> {
        private static final int BATCH = 16;
        private final Script script;
        private final Adler32 adler = new Adler32();
        private int count;

        Sink(Script script) {
            this.script = script;
        }

        private void after(int milliseconds, Runnable action) {
            Schedulers.single().schedule(action, milliseconds, TimeUnit.MILLISECONDS);
        }

        private void report(String outcome) {
            Peer.say(script.name, "got", count, adler.getValue(), outcome);
        }

        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            if (script.pace.equals("greedy")) {
                request(Integer.MAX_VALUE - 1); // After the very maximum it would send no other.
                request(Integer.MAX_VALUE);
            } else {
                request(BATCH);
            }
            if (script.take == 0) {
                after(50, this::cancel);
            }
        }

        @Override
        protected void hookOnNext(Message message) {
            adler.update(message.data);
            adler.update(message.note);
            if (++count == 1) {
                Peer.say(script.name, "flowing");
            }
            if (count == script.take) {
                cancel();
            } else if (count % BATCH == 0 && script.pace.equals("slow")) {
                after(BATCH, () -> request(BATCH));
            } else if (count % BATCH == 0 && script.pace.equals("brisk")) {
                request(BATCH);
            }
        }

        @Override
        protected void hookOnComplete() {
            report("ended");
        }

        @Override
        protected void hookOnCancel() {
            report("cancelled");
        }

        @Override
        protected void hookOnError(Throwable error) {
            report(failure(error));
        }
    }
}
