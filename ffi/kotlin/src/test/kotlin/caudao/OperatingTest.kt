package caudao

import caudao.testing.resetAll
import java.lang.ref.WeakReference
import java.util.Properties
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class OperatingTest : BreakerTest() {
    private fun live(prefix: String) = breakers().map { it.name }.filter { it.startsWith(prefix) }

    @Test
    fun `breakers has those that are neither collected nor evicted, oldest first`() {
        val kept = breaker("listed first")
        fun used() = WeakReference(breaker("listed briefly").apply { onStateChange { state } })
        val dropped = used()
        val registry = registry(maxSize = 1)
        val evicted = registry["listed until evicted"]
        registry["listed last"]
        collectGarbageUntil("the breaker is collected") { dropped.get() == null }
        assertEquals(listOf("listed first", "listed last"), live("listed"))
        listOf(kept, evicted, registry.single()).forEach { it.call {} }
    }

    @Test
    fun `health puts what is open first, and dispatches what time has changed`() {
        val breaker = breaker("unwell")
        resetAll()
        assertEquals(true to 0L, health().let { it["healthy"] to it["open"] })
        breaker.fail(3)
        time.advance(4.seconds)
        val expected = mapOf(
            "name" to "unwell",
            "state" to "open",
            "shadow" to false,
            "retryAfterMillis" to 6000L,
            "unhealthyForMillis" to 4000L,
            "explanation" to "3 calls failed in a row, the last with Down",
        )
        val health = health()
        assertEquals(false to 1L, health["healthy"] to health["open"])
        assertEquals(expected, (health["breakers"] as List<*>).first())

        val events = breaker.events()
        time.advance(6.seconds)
        health()
        assertEquals(State.HALF_OPEN, events.single().to)
    }

    @Test
    fun `resetAll closes circuits and zeroes counts, and keeps options`() {
        val breakers = listOf(breaker(), registry()["a"]).onEach { it.fail(3) }
        resetAll()
        for (breaker in breakers) {
            breaker.assertCounts()
            breaker.fail(3)
            assertEquals(1, breaker.stats().opened)
        }
    }

    @Test
    fun `options are read from text as people write it`() {
        val text = Properties().apply {
            load("db.open-for = 250 ms\nDB_FAILURE_RATE=50%\ndb.maxConcurrent=Auto".reader())
            putAll(mapOf("db.probes" to 2, "db.shadow" to true, "db.retry-budget" to "off"))
            putAll(mapOf("db.window" to java.time.Duration.ofSeconds(90), "\ud800" to "\ud800"))
        }
        val expected = mapOf(
            "openFor" to 250.milliseconds,
            "failureRate" to 0.5,
            "maxConcurrent" to BreakerOptions.AUTO,
            "probes" to 2,
            "shadow" to true,
            "retryBudget" to null,
            "window" to 90.seconds,
        )
        assertEquals<Map<String, Any?>>(expected, parseOptions(text, "db").given)
    }

    @Test
    fun `bad text names its key and the cause`() {
        fun message(key: String, value: Any) = assertFailsWith<IllegalArgumentException> {
            parseOptions(mapOf(key to value), "DB")
        }.message!!
        assertContains(message("DB_OPEN_FOR", 30), Regex("^DB_OPEN_FOR: .*needs a unit"))
        assertEquals("unknown option DB_PASSWORD", message("DB_PASSWORD", "secret"))
    }

    @Test
    fun `options read back with their functions and clock, and survive text`() {
        val filter = { error: Throwable -> error is Down }
        val breaker = breaker { ignoreOn = filter }
        breaker.reconfigure {
            slowCall = 61.5.seconds
            maxConcurrent = BreakerOptions.AUTO
            cancelCountsAfter = null
        }
        val options = breaker.options
        assertEquals(3 to 61.5.seconds, options.consecutiveFailures to options.slowCall)
        assertSame(time, options.clock)
        Breaker("copy", options).apply { fail() }.assertCounts(ignored = 1)
        assertEquals(options.given - "ignoreOn" - "clock", parseOptions(options.toMap()).given)
    }

    private fun overridden() = Registry(
        overrides = mapOf(
            "fragile" to BreakerOptions { consecutiveFailures = 1 },
            "lenient" to BreakerOptions { ignoreOn = { true } },
        ),
    ) {
        consecutiveFailures = 3
        openFor = 10.seconds
    }

    @Test
    fun `an override is laid over a registry's options`() {
        val registry = overridden()
        listOf("fragile", "lenient", "other").forEach { registry[it].fail() }
        assertEquals(listOf("fragile"), registry.filter { it.state == State.OPEN }.map { it.name })
        assertEquals(10.seconds, registry["fragile"].options.openFor)
        registry["lenient"].assertCounts(ignored = 1)
    }

    @Test
    fun `reconfigure reaches old and new breakers, and overrides stand`() {
        val registry = overridden().apply { listOf("old", "fragile").forEach(::get) }
        registry.reconfigure {
            consecutiveFailures = 7
            successOn = { true }
            clock = time
        }
        val keys = listOf("old", "new", "fragile")
        assertEquals(listOf(7, 7, 1), keys.map { registry[it].options.consecutiveFailures })
        for (breaker in keys.map(registry::get)) {
            breaker.apply { fail() }.assertCounts(successes = 1)
            assertSame(time, breaker.options.clock)
        }
    }

    @Test
    fun `options that are wrong for any key are refused at once, and change nothing`() {
        val error = assertFailsWith<IllegalArgumentException> {
            Registry(overrides = mapOf("a" to BreakerOptions { probes = 0 }))
        }
        assertContains(error.message!!, "for the key \"a\": probes must be")

        val registry = overridden().apply { get("old") }
        assertFailsWith<IllegalArgumentException> {
            registry.reconfigure {
                successOn = { true }
                probes = 0
            }
        }
        listOf("old", "new").forEach { registry[it].apply { fail() }.assertCounts(failures = 1) }
    }
}
