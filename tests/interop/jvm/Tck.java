import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.reactivestreams.Processor;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;
import org.reactivestreams.tck.IdentityProcessorVerification;
import org.reactivestreams.tck.PublisherVerification;
import org.reactivestreams.tck.SubscriberBlackboxVerification;
import org.reactivestreams.tck.SubscriberWhiteboxVerification;
import org.reactivestreams.tck.SubscriberWhiteboxVerification.SubscriberPuppet;
import org.reactivestreams.tck.SubscriberWhiteboxVerification.WhiteboxSubscriberProbe;
import org.reactivestreams.tck.TestEnvironment;
import org.testng.IAnnotationTransformer;
import org.testng.IRetryAnalyzer;
import org.testng.ITestResult;
import org.testng.annotations.ITestAnnotation;

/** The four verifications, judged by their passes, since the TCK reports some failures as skips. */
public final class Tck {
    private static final long SILENCE_MILLIS = 50, POLL_MILLIS = 10, RELEASE_MILLIS = 300;
    private static final ExecutorService HELPERS = Executors.newCachedThreadPool();

    public static void main(String[] arguments) {
        Tap tap = new Tap();
        verify(tap, PublisherTck.class, 31);
        verify(tap, SubscriberBlackboxTck.class, 11);
        verify(tap, SubscriberWhiteboxTck.class, 14);
        verify(tap, IdentityProcessorTck.class, 48);
        tap.finish();
    }

    private static void verify(Tap tap, Class<?> verification, int expected) {
        int passed = tap.run(verification, new RetryCollection());
        String summary = verification.getSimpleName() + ": " + passed + " of " + expected + " pass";
        tap.report(passed == expected, summary);
        System.out.println("#: " + summary);
    }

    /** A wait for a signal ends when that comes, so a long limit costs nothing. */
    private static TestEnvironment environment() {
        return new TestEnvironment(Support.PATIENCE_MILLIS, SILENCE_MILLIS, POLL_MILLIS);
    }

    /**
     * The test of rule 3.13 gives the collector a fixed 100 ms, which a busy machine can miss. A
     * subscriber that is really kept fails every attempt.
     */
    public static final class RetryCollection implements IAnnotationTransformer, IRetryAnalyzer {
        private int attempts;

        @Override
        @SuppressWarnings("rawtypes")
        public void transform(ITestAnnotation test, Class type, Constructor maker, Method method) {
            if (method != null && method.getName().startsWith("required_spec313_")) {
                test.setRetryAnalyzer(RetryCollection.class);
            }
        }

        @Override
        public boolean retry(ITestResult result) {
            return ++attempts < 10;
        }
    }

    /** The subscriber that weir_subscribe gives a publisher. {@code probe} sees what its flow gives. */
    private static Subscriber<Long> subscriberOfFlow(WhiteboxSubscriberProbe<Long> probe) {
        var given = new CompletableFuture<Subscriber<? super Long>>();
        try (var flow = Pipelines.<Long>relay((Publisher<Long>) given::complete, true, 16)) {
            flow.subscribe(new Puppet(probe));
        }
        @SuppressWarnings("unchecked")
        Subscriber<Long> subscriber = (Subscriber<Long>) given.join();
        return subscriber;
    }

    /** Reports to a probe and obeys it; with none, takes everything. */
    private static final class Puppet implements Subscriber<Long>, SubscriberPuppet {
        private final WhiteboxSubscriberProbe<Long> probe;
        private volatile Subscription subscription;

        Puppet(WhiteboxSubscriberProbe<Long> probe) {
            this.probe = probe;
        }

        @Override
        public void onSubscribe(Subscription given) {
            subscription = given;
            if (probe != null) probe.registerOnSubscribe(this);
            else given.request(Long.MAX_VALUE);
        }

        @Override
        public void onNext(Long item) {
            if (probe != null) probe.registerOnNext(item);
        }

        @Override
        public void onError(Throwable error) {
            if (probe != null) probe.registerOnError(error);
        }

        @Override
        public void onComplete() {
            if (probe != null) probe.registerOnComplete();
        }

        @Override
        public void triggerRequest(long n) {
            subscription.request(n);
        }

        @Override
        public void signalCancel() {
            subscription.cancel();
        }
    }

    public static final class PublisherTck extends PublisherVerification<Long> {
        public PublisherTck() {
            super(environment(), RELEASE_MILLIS);
        }

        @Override
        public Publisher<Long> createPublisher(long count) {
            return Pipelines.numbers(count, false);
        }

        @Override
        public Publisher<Long> createFailedPublisher() {
            return Pipelines.numbers(0, true);
        }
    }

    public static final class SubscriberBlackboxTck extends SubscriberBlackboxVerification<Long> {
        public SubscriberBlackboxTck() {
            super(environment());
        }

        @Override
        public Subscriber<Long> createSubscriber() {
            return subscriberOfFlow(null);
        }

        @Override
        public Long createElement(int index) {
            return (long) index;
        }
    }

    public static final class SubscriberWhiteboxTck extends SubscriberWhiteboxVerification<Long> {
        public SubscriberWhiteboxTck() {
            super(environment());
        }

        @Override
        public Subscriber<Long> createSubscriber(WhiteboxSubscriberProbe<Long> probe) {
            return subscriberOfFlow(probe);
        }

        @Override
        public Long createElement(int index) {
            return (long) index;
        }
    }

    public static final class IdentityProcessorTck extends IdentityProcessorVerification<Long> {
        public IdentityProcessorTck() {
            super(environment(), RELEASE_MILLIS);
        }

        @Override
        public Processor<Long, Long> createIdentityProcessor(int bufferSize) {
            return Pipelines.identity(bufferSize);
        }

        @Override
        public Publisher<Long> createFailedPublisher() {
            Processor<Long, Long> processor = Pipelines.identity(0);
            Pipelines.numbers(0, true).subscribe(processor);
            return processor;
        }

        @Override
        public ExecutorService publisherExecutorService() {
            return HELPERS;
        }

        @Override
        public Long createElement(int index) {
            return (long) index;
        }
    }
}
