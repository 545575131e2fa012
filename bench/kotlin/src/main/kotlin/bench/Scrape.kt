package bench

import caudao.Registry
import caudao.health
import caudao.micrometer.BreakerMetrics
import io.micrometer.prometheusmetrics.PrometheusConfig
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry
import java.io.OutputStream
import kotlin.concurrent.thread
import kotlin.time.measureTime

/** Prints what a call costs while another thread scrapes its registry, and while none does. */
fun reportScrape() {
    val registry = Registry()
    val prometheus = PrometheusMeterRegistry(PrometheusConfig.DEFAULT)
    BreakerMetrics(registry).bindTo(prometheus)
    val keys = List(10_000) { "key $it" }
    println("adding 10,000 breakers with meters: ${measureTime { keys.forEach(registry::get) }}")

    fun scrape() = measureTime { prometheus.scrape(OutputStream.nullOutputStream()) }
    fun nanosPerCallDuring(work: () -> Unit): Long {
        val other = thread(block = work)
        var calls = 0L
        val time =
            measureTime { while (other.isAlive) keys.forEach { registry[it].call { calls++ } } }
        return time.inWholeNanoseconds / calls
    }
    nanosPerCallDuring { repeat(3) { scrape() } }
    println("one scrape: ${scrape()}")
    println("one health check: ${List(5) { measureTime(::health) }.min()}")
    println("a call, with no scrape: ${nanosPerCallDuring { Thread.sleep(2000) }} ns")
    println("a call, during scrapes: ${nanosPerCallDuring { repeat(5) { scrape() } }} ns")
    println("evicting 1,000 with meters: ${measureTime { repeat(1000) { registry["new $it"] } }}")
}
