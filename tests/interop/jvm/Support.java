import static org.testng.Assert.assertEquals;
import static org.testng.Assert.assertTrue;
import static org.testng.Assert.expectThrows;

import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;
import org.testng.Assert.ThrowingRunnable;
import weir.WeirException;

final class Support {
    static final int ETYPE = -4097, ECLOSED = -4100, EPROTOCOL = -4104;

    /** Only ever a guard against a hang. */
    static final int PATIENCE_MILLIS = 60_000;

    private Support() {}

    static void await(String what, Callable<Boolean> condition) {
        long began = System.nanoTime();
        try {
            while (!condition.call()) {
                assertTrue(System.nanoTime() - began < PATIENCE_MILLIS * 1_000_000L, "never: " + what);
                LockSupport.parkNanos(1_000_000);
            }
        } catch (Exception thrown) {
            throw new AssertionError(what, thrown);
        }
    }

    /** Gives a producer time to run further ahead than it may. */
    static void dawdle() {
        LockSupport.parkNanos(20_000_000);
    }

    /** Every run has ended, and every pipeline has been closed or collected. */
    static void awaitRelease() {
        await("C releases every pipeline", () -> {
            if (Pipelines.live() > 0) System.gc();
            return Pipelines.live() == 0;
        });
    }

    static void expectFailure(int code, String text, ThrowingRunnable body) {
        WeirException failure = expectThrows(WeirException.class, body);
        assertEquals(failure.code(), code, failure.getMessage());
        assertTrue(failure.getMessage().contains(text), failure.getMessage());
    }
}
