import io.reactivex.rxjava3.core.Flowable;
import io.reactivex.rxjava3.core.Single;
import io.reactivex.rxjava3.schedulers.Schedulers;

/** RxJava's Flowable, which is its type with backpressure. */
final class Rx {
    private static final int MILLION = Peer.MILLION;

    /** Into an array, since reduce would box every partial sum. */
    private static Single<long[]> total(Flowable<Long> numbers) {
        return numbers.collect(() -> new long[1], (sum, v) -> sum[0] += v);
    }

    private static long sum(Flowable<Long> numbers) {
        return total(numbers).blockingGet()[0];
    }

    static Peer.Workload chain() {
        Long[] x = Peer.input(0, 10);
        return new Peer.Workload(x.length, () -> sum(Flowable.fromArray(x)
                .map(v -> 3 * v + 1)
                .filter(v -> (v & 1) == 0)
                .map(v -> v >> 1)));
    }

    static Peer.Workload zip() {
        Long[] left = Peer.input(0, 5), right = Peer.input(5, 5);
        return new Peer.Workload(left.length, () -> sum(Flowable.fromArray(left)
                .zipWith(Flowable.fromArray(right), (a, b) -> a ^ b)));
    }

    static Peer.Workload flatMap() {
        return new Peer.Workload(4 * MILLION, () -> sum(Flowable.rangeLong(0, MILLION)
                .flatMap(i -> Flowable.rangeLong(4 * i, 4), 16)));
    }

    static Peer.Workload groupBy() {
        Long[] x = Peer.input(0, 5);
        return new Peer.Workload(x.length, () -> sum(Flowable.fromArray(x)
                .groupBy(v -> (int) (v % 1000))
                .flatMapSingle(group -> total(group).map(sum -> (group.getKey() + 1) * sum[0]))));
    }

    /** hide() stops fusion from moving the producer to the consumer's thread. */
    static Peer.Workload observeOn() {
        return new Peer.Workload(10 * MILLION, () -> sum(Flowable.rangeLong(0, 10 * MILLION)
                .hide()
                .subscribeOn(Schedulers.single())
                .observeOn(Schedulers.computation(), false, 1024)));
    }

    static Peer.Workload blocking() {
        int jobs = 100_000;
        return new Peer.Workload(jobs, () -> {
            long sum = 0;
            for (long i = 0; i < jobs; i++) {
                long number = i;
                sum += Single.fromCallable(() -> number).subscribeOn(Schedulers.io()).blockingGet();
            }
            return sum;
        });
    }
}
