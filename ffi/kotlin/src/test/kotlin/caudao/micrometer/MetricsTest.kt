package caudao.micrometer

import caudao.BreakerTest
import caudao.State
import caudao.collectGarbageUntil
import caudao.events
import caudao.fail
import caudao.logsOf
import caudao.together
import io.micrometer.prometheusmetrics.PrometheusConfig
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.time.Duration.Companion.seconds

class MetricsTest : BreakerTest() {
    private val prometheus = PrometheusMeterRegistry(PrometheusConfig.DEFAULT)

    private fun BreakerMetrics.bound() = apply { bindTo(prometheus) }

    private fun samples() = prometheus.scrape().lines().filter { it.startsWith("caudao") }

    private fun nonZero() = samples().filterNot { it.endsWith(" 0.0") }.toSet()

    private fun names() = prometheus.meters.map { it.id.getTag("name") }.toSet()

    @Test
    fun `a scrape has the shared names, catches up with time, and survives a collection`() {
        val breaker = breaker("a")
        BreakerMetrics(breaker).bound()
        breaker.call {}
        breaker.acquire().ignore()
        breaker.fail(3)
        repeat(2) { breaker.tryAcquire() }
        val events = breaker.events()
        time.advance(12.seconds)
        System.gc()
        val expected = setOf(
            """caudao_state{name="a",state="half_open"} 1.0""",
            """caudao_calls_total{name="a",outcome="success"} 1.0""",
            """caudao_calls_total{name="a",outcome="failure"} 3.0""",
            """caudao_calls_total{name="a",outcome="ignored"} 1.0""",
            """caudao_rejections_total{name="a",reason="open"} 2.0""",
            """caudao_opened_total{name="a"} 1.0""",
            """caudao_unhealthy_seconds{name="a"} 12.0""",
        )
        assertEquals(expected, nonZero())
        assertEquals(17, samples().size)
        assertEquals(State.HALF_OPEN, events.single().to)
    }

    @Test
    fun `a scrape has the limit and the calls in flight`() {
        val breaker = breaker("a") { maxConcurrent = 4 }
        BreakerMetrics(breaker).bound()
        val expected = setOf(
            """caudao_state{name="a",state="closed"} 1.0""",
            """caudao_in_flight{name="a"} 1.0""",
            """caudao_concurrency_limit{name="a"} 4.0""",
        )
        assertEquals(expected, breaker.call { nonZero() })
    }

    @Test
    fun `quotes and newlines stay in the label`() {
        BreakerMetrics(breaker("a\"} 9\nb\\")).bound()
        assertEquals(setOf("""caudao_state{name="a\"} 9\nb\\",state="closed"} 1.0"""), nonZero())
    }

    @Test
    fun `namesakes add up across binders, each once, until the last is closed`() {
        val registry = registry()
        val shared = registry["a"].apply { call {} }
        val first = BreakerMetrics(shared, breaker("a").apply { call {} }).bound()
        val second = BreakerMetrics(registry).bound()
        fun totals(count: Int) = setOf(
            """caudao_state{name="a",state="closed"} $count.0""",
            """caudao_calls_total{name="a",outcome="success"} $count.0""",
        )
        assertEquals(totals(2), nonZero())
        repeat(2) { first.close() }
        assertEquals(totals(1), nonZero())
        second.close()
        registry["b"]
        assertEquals(emptyList(), samples())
    }

    @Test
    fun `meters come and go with a registry's breakers, during scrapes too`() {
        val registry = registry(maxSize = 3).apply { get("before") }
        BreakerMetrics(registry).bound()
        assertEquals(setOf("before"), names())
        together(3) { thread ->
            repeat(50) { if (thread == 0) prometheus.scrape() else registry["key $it"].call {} }
        }
        assertEquals(registry.map { it.name }.toSet(), names())
        assertEquals(3 * 17, samples().size)
    }

    @Test
    fun `with no list, every breaker shows until it is evicted or collected`() {
        fun shown() = names().filter { it!!.startsWith("any ") }.toSet()
        val before = breaker("any old")
        val registry = registry(maxSize = 1)
        BreakerMetrics().bound().use {
            val kept = mutableListOf(breaker("any new"), registry["any evicted"])
            assertEquals(setOf("any old", "any new", "any evicted"), shown())
            registry["any key"]
            kept.removeAt(0)
            collectGarbageUntil("the meters go") { shown() == setOf("any old", "any key") }
            listOf(before, registry.single(), kept.single()).forEach { it.call {} }
            val calls = prometheus["caudao.calls"].tags("name", "any old", "outcome", "success")
            assertEquals(1.0, calls.functionCounter().count())
        }
        breaker("any later")
        assertEquals(emptySet(), shown())
    }

    @Test
    fun `an error of Micrometer's is logged, and fails no call`() {
        prometheus.config().onMeterAdded { error("too many") }
        val registry = registry().also { BreakerMetrics(it).bound() }
        val logs = logsOf { assertEquals("ran", registry["a"].call { "ran" }) }
        assertEquals("too many", logs.single().thrown.message)
    }
}
