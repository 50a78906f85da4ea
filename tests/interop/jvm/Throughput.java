import io.reactivex.rxjava3.core.Flowable;
import java.util.function.LongSupplier;

/** What an item costs to cross the bridge, with RxJava on the other side: the best of five runs. */
final class Throughput {
    private static final long ITEMS = 5_000_000;

    public static void main(String[] arguments) {
        byte[] bytes = new byte[64];
        Flowable<Long> numbers = Flowable.rangeLong(0, ITEMS);
        measure("Long, Java to C", () -> Pipelines.count(numbers, true));
        measure("Long, C to Java", () -> countInJava(true));
        measure("64 bytes, Java to C", () -> Pipelines.count(numbers.map(number -> bytes), false));
        measure("64 bytes, C to Java", () -> countInJava(false));
    }

    private static long countInJava(boolean longs) {
        return Flowable.fromPublisher(Pipelines.range(ITEMS, longs)).count().blockingGet();
    }

    private static void measure(String name, LongSupplier run) {
        long best = Long.MAX_VALUE;
        for (int round = 0; round < 5; round++) {
            long began = System.nanoTime();
            if (run.getAsLong() != ITEMS) throw new AssertionError(name + ": items were lost");
            best = Math.min(best, System.nanoTime() - began);
        }
        System.out.printf("%-20s %6.1f ns an item%n", name, (double) best / ITEMS);
    }
}
