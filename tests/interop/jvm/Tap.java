import java.io.PrintWriter;
import java.io.StringWriter;
import org.testng.ITestListener;
import org.testng.ITestNGListener;
import org.testng.ITestResult;
import org.testng.TestNG;

/** Runs TestNG classes and prints TAP. A skip is a failure, but for what the TCK never tests. */
final class Tap implements ITestListener {
    private int count, failures;

    public static void main(String[] names) throws ClassNotFoundException {
        Tap tap = new Tap();
        for (String name : names) {
            if (tap.run(Class.forName(name)) == 0) tap.report(false, name + ": no test passed");
        }
        tap.finish();
    }

    /** Returns how many tests passed, in it and its nested classes. */
    int run(Class<?> tests, ITestNGListener... others) {
        TestNG runner = new TestNG(false);
        runner.setVerbose(0);
        runner.setTestClasses(new Class<?>[] {tests});
        runner.addListener(this);
        for (var other : others) runner.addListener(other);
        int before = count - failures;
        runner.run();
        return count - failures - before;
    }

    void report(boolean ok, String name) {
        System.out.println((ok ? "ok " : "not ok ") + ++count + " - " + name);
        if (!ok) failures++;
    }

    void finish() {
        System.out.println("1.." + count);
        System.exit(failures == 0 ? 0 : 1);
    }

    @Override
    public void onTestSuccess(ITestResult result) {
        report(true, nameOf(result));
    }

    @Override
    public void onTestFailure(ITestResult result) {
        report(false, nameOf(result));
        if (result.getThrowable() == null) return;
        StringWriter trace = new StringWriter();
        result.getThrowable().printStackTrace(new PrintWriter(trace));
        trace.toString().lines().limit(20).forEach(line -> System.out.println("# " + line));
    }

    @Override
    public void onTestSkipped(ITestResult result) {
        if (!result.wasRetried() && !result.getName().startsWith("untested_")) onTestFailure(result);
    }

    private static String nameOf(ITestResult result) {
        return result.getInstance().getClass().getSimpleName() + "." + result.getName();
    }
}
