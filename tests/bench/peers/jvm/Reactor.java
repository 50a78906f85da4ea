import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Project Reactor's Flux. Its ranges are of Integer, which holds these numbers. */
final class Reactor {
    private static final int MILLION = Peer.MILLION;

    /** Into an array, since reduce would box every partial sum. */
    private static Mono<long[]> total(Flux<? extends Number> numbers) {
        return numbers.collect(() -> new long[1], (sum, v) -> sum[0] += v.longValue());
    }

    private static long sum(Flux<? extends Number> numbers) {
        return total(numbers).block()[0];
    }

    static Peer.Workload chain() {
        Long[] x = Peer.input(0, 10);
        return new Peer.Workload(x.length, () -> sum(Flux.fromArray(x)
                .map(v -> 3 * v + 1)
                .filter(v -> (v & 1) == 0)
                .map(v -> v >> 1)));
    }

    static Peer.Workload zip() {
        Long[] left = Peer.input(0, 5), right = Peer.input(5, 5);
        return new Peer.Workload(left.length, () -> sum(Flux.fromArray(left)
                .zipWith(Flux.fromArray(right), (a, b) -> a ^ b)));
    }

    static Peer.Workload flatMap() {
        return new Peer.Workload(4 * MILLION, () -> sum(Flux.range(0, MILLION)
                .flatMap(i -> Flux.range(4 * i, 4), 16)));
    }

    /** With less concurrency than there are groups, groupBy would stall. */
    static Peer.Workload groupBy() {
        Long[] x = Peer.input(0, 5);
        return new Peer.Workload(x.length, () -> sum(Flux.fromArray(x)
                .groupBy(v -> (int) (v % 1000))
                .flatMap(group -> total(group).map(sum -> (group.key() + 1) * sum[0]), 1024)));
    }

    /** hide() stops fusion from moving the producer to the consumer's thread. */
    static Peer.Workload publishOn() {
        return new Peer.Workload(10 * MILLION, () -> sum(Flux.range(0, 10 * MILLION)
                .hide()
                .subscribeOn(Schedulers.single())
                .publishOn(Schedulers.parallel(), 1024)));
    }
}
