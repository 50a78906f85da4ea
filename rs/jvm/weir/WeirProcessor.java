package weir;

import org.reactivestreams.Processor;
import org.reactivestreams.Subscription;

/**
 * A weir pipeline between one publisher and any number of subscribers, which {@code
 * weir_jvm_processor} makes in C.
 *
 * @param <T> what it receives: {@code Long} or {@code byte[]}
 * @param <R> what it gives, likewise
 */
public final class WeirProcessor<T, R> extends WeirPublisher<R> implements Processor<T, R> {
    private final Inlet<T> inlet;

    WeirProcessor(long subscriber, boolean takesLongs, long publisher, boolean givesLongs) {
        super(publisher, givesLongs);
        inlet = new Inlet<>(subscriber, takesLongs);
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        inlet.onSubscribe(subscription);
    }

    @Override
    public void onNext(T item) {
        inlet.onNext(item);
    }

    @Override
    public void onError(Throwable error) {
        inlet.onError(error);
    }

    @Override
    public void onComplete() {
        inlet.onComplete();
    }

    /** Also cancels a publisher that has not ended; the pipeline's input fails with WEIR_ECLOSED. */
    @Override
    public void close() {
        inlet.fail(closed());
        super.close();
    }
}
