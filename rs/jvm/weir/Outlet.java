package weir;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;

/**
 * A Java subscriber as C signals it, always on one thread, and the C subscription as that subscriber
 * calls it. One that throws counts as having cancelled (2.13).
 */
final class Outlet<T> implements Subscription {
    private final Subscriber<? super T> subscriber;
    private final boolean longs;
    private volatile Handle subscription;
    private volatile boolean ended;

    Outlet(Subscriber<? super T> subscriber, boolean longs) {
        this.subscriber = subscriber;
        this.longs = longs;
    }

    @Override
    public void request(long n) {
        subscription.use(at -> Native.request(at, n));
    }

    @Override
    public void cancel() {
        ended = true;
        subscription.use(Native::cancel);
        subscription.close();
    }

    void onSubscribe(long address) {
        subscription = new Handle(address, Native::refSubscription, Native::unrefSubscription);
        signal(() -> subscriber.onSubscribe(this));
    }

    /** Items as outlet.c packs them. */
    void onBatch(byte[] batch) {
        ByteBuffer items = ByteBuffer.wrap(batch).order(ByteOrder.nativeOrder());
        while (items.hasRemaining()) onNext(longs ? (Object) items.getLong() : takeBytes(items));
    }

    @SuppressWarnings("unchecked") // C chose T when it made the publisher
    void onNext(Object item) {
        try {
            if (!ended) subscriber.onNext((T) item);
        } catch (Throwable thrown) {
            giveUp(thrown);
        }
    }

    /** {@code code} is 0 for success. */
    void onEnd(int code, byte[] message) {
        if (ended) return;
        ended = true;
        subscription.close();
        signal(code == 0
                ? subscriber::onComplete
                : () -> subscriber.onError(Failure.toThrowable(code, message)));
    }

    private static byte[] takeBytes(ByteBuffer items) {
        byte[] item = new byte[items.getInt()];
        items.get(item);
        return item;
    }

    private void signal(Runnable signal) {
        try {
            signal.run();
        } catch (Throwable thrown) {
            giveUp(thrown);
        }
    }

    private void giveUp(Throwable thrown) {
        cancel();
        Failure.report(thrown);
    }
}
