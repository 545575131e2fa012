package bench;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Prints each library's time per call less the bare call's, for the named paths or for all. */
public final class Report {
    static final List<String> WITH_PEER =
            List.of(
                    "annotation",
                    "annotation-fallback",
                    "annotation-mono",
                    "mono",
                    "flux",
                    "future");
    private static final List<String> ALONE = List.of("grpc", "rest-client", "web-client");

    public static void main(String[] paths) throws RunnerException {
        System.out.println(
                "path                 bare ns  caudao ns  Resilience4j ns   ratio  target");
        for (List<String> group : List.of(WITH_PEER, ALONE)) {
            for (String path : group) {
                if (paths.length == 0 || List.of(paths).contains(path)) report(path);
            }
        }
    }

    private static void report(String path) throws RunnerException {
        double bare = nanos(path, "bare");
        double ours = nanos(path, "caudao") - bare;
        System.out.printf("%-19s %8.1f %10.1f", path, bare, ours);
        if (WITH_PEER.contains(path)) {
            double theirs = nanos(path, "Resilience4j") - bare;
            System.out.printf(" %16.1f %6.1fx      2x", theirs, theirs / ours);
        }
        System.out.println();
    }

    private static double nanos(String path, String library) throws RunnerException {
        var options =
                new OptionsBuilder()
                        .param("path", path)
                        .param("library", library)
                        .forks(1)
                        // A whole client has much more code for the JIT to compile.
                        .warmupIterations(ALONE.contains(path) ? 20 : 5)
                        .warmupTime(TimeValue.milliseconds(300))
                        .measurementIterations(5)
                        .measurementTime(TimeValue.milliseconds(200))
                        .mode(Mode.AverageTime)
                        .timeUnit(TimeUnit.NANOSECONDS)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build();
        return new Runner(options).runSingle().getPrimaryResult().getStatistics().getPercentile(50);
    }
}
