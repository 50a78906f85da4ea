import static org.testng.Assert.assertEquals;
import static org.testng.Assert.assertSame;
import static org.testng.Assert.assertTrue;
import static org.testng.Assert.expectThrows;

import io.reactivex.rxjava3.core.Flowable;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;
import org.reactivestreams.Publisher;
import org.testng.annotations.Test;
import reactor.core.publisher.Flux;

/** A library of the JVM as the producer of a weir pipeline, and as its consumer. */
public abstract class LibraryTest {
    private static final long MILLION = 1_000_000;
    private static final int CAPACITY = 32;

    /** From 0, on the library's own threads; and then {@code failure}, unless that is null. */
    abstract Publisher<Long> produce(long count, Throwable failure, LongConsumer onItem, Runnable onCancel);

    /** On the library's own threads, with a buffer of CAPACITY, while {@code each} says so. */
    abstract void consume(Publisher<Long> publisher, LongPredicate each);

    public static final class RxJava extends LibraryTest {
        @Override
        Publisher<Long> produce(long count, Throwable failure, LongConsumer onItem, Runnable onCancel) {
            return Flowable.rangeLong(0, count)
                    .concatWith(failure == null ? Flowable.empty() : Flowable.error(failure))
                    .doOnNext(onItem::accept)
                    .subscribeOn(io.reactivex.rxjava3.schedulers.Schedulers.computation())
                    .doOnCancel(onCancel::run);
        }

        @Override
        void consume(Publisher<Long> publisher, LongPredicate each) {
            Flowable.fromPublisher(publisher)
                    .observeOn(io.reactivex.rxjava3.schedulers.Schedulers.io(), true, CAPACITY)
                    .takeWhile(each::test)
                    .ignoreElements()
                    .blockingAwait();
        }
    }

    public static final class Reactor extends LibraryTest {
        @Override
        Publisher<Long> produce(long count, Throwable failure, LongConsumer onItem, Runnable onCancel) {
            return Flux.range(0, (int) count)
                    .map(Long::valueOf)
                    .concatWith(failure == null ? Flux.empty() : Flux.error(failure))
                    .doOnNext(onItem::accept)
                    .subscribeOn(reactor.core.scheduler.Schedulers.parallel())
                    .doOnCancel(onCancel);
        }

        @Override
        void consume(Publisher<Long> publisher, LongPredicate each) {
            Flux.from(publisher)
                    .publishOn(reactor.core.scheduler.Schedulers.boundedElastic(), true, CAPACITY)
                    .takeWhile(each::test)
                    .blockLast();
        }
    }

    /** Expects 0, step, twice that and so on. */
    private static final class InOrder implements LongPredicate {
        final AtomicLong taken = new AtomicLong();
        private final long step;

        InOrder(long step) {
            this.step = step;
        }

        @Override
        public boolean test(long item) {
            assertEquals(item, step * taken.getAndIncrement());
            return true;
        }
    }

    /** Takes 300 items, pausing now and then, and returns how far {@code made} was ever ahead. */
    private static long lead(Consumer<LongPredicate> run, LongSupplier made) {
        AtomicLong taken = new AtomicLong(), most = new AtomicLong();
        run.accept(item -> {
            if (taken.get() % 100 == 0) Support.dawdle();
            most.accumulateAndGet(made.getAsLong() - taken.get(), Math::max);
            return taken.incrementAndGet() < 300;
        });
        assertEquals(taken.get(), 300);
        return most.get();
    }

    @Test
    public void producesAMillionItemsInOrder() {
        InOrder order = new InOrder(-1);
        Pipelines.consumeNegated(produce(MILLION, null, item -> {}, () -> {}), 0, order);
        assertEquals(order.taken.get(), MILLION);
    }

    @Test
    public void consumesAMillionItemsInOrder() {
        InOrder order = new InOrder(1);
        try (var numbers = Pipelines.numbers(MILLION, false)) {
            consume(numbers, order);
        }
        assertEquals(order.taken.get(), MILLION);
    }

    @Test
    public void isBoundedByASlowPipeline() {
        AtomicLong made = new AtomicLong();
        Publisher<Long> source = produce(MILLION, null, item -> made.incrementAndGet(), () -> {});
        long lead = lead(each -> Pipelines.consumeNegated(source, CAPACITY, each), made::get);
        assertTrue(lead <= CAPACITY, "ahead by " + lead);
    }

    @Test
    public void boundsThePipelineWhenSlow() {
        Support.awaitRelease();
        long before = Pipelines.made();
        try (var numbers = Pipelines.numbers(MILLION, false)) {
            long lead = lead(each -> consume(numbers, each), () -> Pipelines.made() - before);
            assertTrue(lead <= CAPACITY + 1, "ahead by " + lead);
        }
    }

    @Test
    public void isCancelledByAPipelineThatStops() {
        AtomicBoolean cancelled = new AtomicBoolean();
        Publisher<Long> source = produce(MILLION, null, item -> {}, () -> cancelled.set(true));
        Pipelines.consumeNegated(source, 0, item -> item > -10);
        assertTrue(cancelled.get());
    }

    @Test
    public void isCancelledByAPipelineThatFails() {
        AtomicBoolean cancelled = new AtomicBoolean();
        Publisher<Long> source = produce(MILLION, null, item -> {}, () -> cancelled.set(true));
        ArithmeticException failure = new ArithmeticException("the consumer broke");
        assertSame(expectThrows(Throwable.class, () -> Pipelines.consumeNegated(source, 0, item -> {
            throw failure;
        })), failure);
        assertTrue(cancelled.get());
    }

    @Test
    public void cancelsAnEndlessPipeline() {
        try (var numbers = Pipelines.numbers(Long.MAX_VALUE, false)) {
            consume(numbers, item -> item < 10);
        }
        Support.awaitRelease();
    }

    @Test
    public void failsThePipelineAfterItsItems() {
        IOException failure = new IOException("Java broke");
        InOrder order = new InOrder(-1);
        Publisher<Long> source = produce(5000, failure, item -> {}, () -> {});
        assertSame(expectThrows(Throwable.class, () -> Pipelines.consumeNegated(source, 0, order)), failure);
        assertEquals(order.taken.get(), 5000);
    }

    @Test
    public void getsThePipelinesFailureAfterItsItems() {
        InOrder order = new InOrder(1);
        try (var numbers = Pipelines.numbers(5000, true)) {
            Support.expectFailure(Pipelines.BROKEN, Pipelines.BROKEN_MESSAGE, () -> consume(numbers, order));
        }
        assertEquals(order.taken.get(), 5000);
    }
}
