package bench

import org.openjdk.jmh.annotations.Mode
import org.openjdk.jmh.runner.Runner
import org.openjdk.jmh.runner.options.OptionsBuilder
import org.openjdk.jmh.runner.options.TimeValue
import org.openjdk.jmh.runner.options.VerboseMode
import java.util.concurrent.TimeUnit

private class Row(
    val path: String,
    /** None where no peer has the path. */
    val target: Int?,
    val threads: Int = 1,
    val hasFloor: Boolean = false,
    /** More than one where the bare call is slow, and differs from one JVM to the next. */
    val forks: Int = 1,
)

private val ROWS = listOf(
    Row("healthy", target = 3, hasFloor = true),
    Row("healthy", target = 15, threads = 2, hasFloor = true),
    Row("suspend", target = 2),
    Row("count-window", target = 2),
    Row("time-window", target = 2),
    Row("timeout", target = 2, hasFloor = true),
    Row("timeout", target = 2, threads = 2, hasFloor = true),
    Row("permit", target = 2, hasFloor = true),
    Row("java", target = 3),
    Row("huge-window", target = 2),
    Row("retries", target = 2),
    Row("flow", target = 2),
    Row("look-up", target = 2, hasFloor = true),
    Row("10000-keys", target = 2),
    Row("okhttp", target = 2, hasFloor = true, forks = 3),
    Row("okhttp-503", target = null, forks = 3),
    Row("okhttp-rejection", target = null),
    Row("10000-breakers", target = 2),
    Row("slow-call", target = 1, hasFloor = true),
    Row("bulkhead", target = 1),
    // The peer here is Netflix's limiter.
    Row("auto", target = 2),
    Row("rejection", target = 1),
    Row("rejection", target = 1, threads = 2),
    Row("10000-rejections", target = 1),
    Row("suspend-rejection", target = 1),
    Row("suspend-failure", target = 1),
    Row("failure", target = 1),
    Row("failure", target = 1, threads = 2),
    Row("fallback", target = 1),
    Row("failover", target = null),
    Row("http-failure", target = 1),
    Row("sql-failure", target = 1),
    Row("huge-failure", target = 1),
    Row("10000-failures", target = 1),
)

/** Prints each library's time per call less the bare call's, for the named paths or for all. */
fun main(paths: Array<String>) {
    val rows = ROWS.filter { paths.isEmpty() || it.path in paths }
    println("path             threads  caudao ns  Resilience4j ns   ratio  target  floor ns")
    for (row in rows) {
        val bare = nanos(row, "bare")
        val (ours, theirs) = listOf("caudao", "Resilience4j").map { nanos(row, it) - bare }
        val target = row.target?.let { "${it}x" } ?: "none"
        val figures = arrayOf<Any>(row.path, row.threads, ours, theirs, theirs / ours, target)
        val floor = if (row.hasFloor) "%10.1f".format(nanos(row, "floor") - bare) else ""
        println("%-17s %6d %10.1f %16.1f %6.1fx %7s".format(*figures) + floor)
    }
    if (paths.isEmpty() || "start-up" in paths) reportStartUp()
    if (paths.isEmpty() || "scrape" in paths) reportScrape()
    if (paths.isEmpty() || "overload" in paths) reportOverload()
}

private fun nanos(row: Row, library: String): Double {
    val options = OptionsBuilder()
        .param("path", row.path)
        .param("library", library)
        .threads(row.threads)
        .forks(row.forks)
        .warmupIterations(5)
        .warmupTime(TimeValue.milliseconds(300))
        .measurementIterations(5)
        .measurementTime(TimeValue.milliseconds(200))
        .mode(Mode.AverageTime)
        .timeUnit(TimeUnit.NANOSECONDS)
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT)
        .build()
    return Runner(options).runSingle().primaryResult.statistics.getPercentile(50.0)
}
