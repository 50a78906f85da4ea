package weir;

/** Makes one call at a time that may block, and that C interrupts when it cancels the call's job. */
abstract class Interruptible {
    private Thread inside;
    private boolean cancelled;

    final void call(Runnable call) {
        enter();
        try {
            call.run();
        } finally {
            leave();
        }
    }

    final synchronized void interrupt() {
        cancelled = true;
        if (inside != null) inside.interrupt();
    }

    private synchronized void enter() {
        inside = Thread.currentThread();
        if (cancelled) inside.interrupt();
    }

    /** The thread goes on to other jobs, so it must not stay interrupted. */
    private synchronized void leave() {
        inside = null;
        Thread.interrupted();
    }
}
