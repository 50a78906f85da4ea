import io.reactivex.rxjava3.core.Flowable;
import java.util.concurrent.CountDownLatch;

/** What programs.sh needs a JVM of its own for. */
final class Programs {
    public static void main(String[] arguments) throws InterruptedException {
        if (arguments[0].equals("misuse")) {
            Pipelines.misuse();
            return;
        }
        CountDownLatch flowing = new CountDownLatch(10_000);
        Flowable.fromPublisher(Pipelines.relay(Flowable.rangeLong(0, Long.MAX_VALUE), true, 0))
                .subscribe(item -> flowing.countDown());
        flowing.await();
        if (arguments[0].equals("exit")) System.exit(0);
    }
}
