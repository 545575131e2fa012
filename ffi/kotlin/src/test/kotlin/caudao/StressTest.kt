package caudao

import caudao.okhttp.BreakerInterceptor
import caudao.okhttp.get
import caudao.okhttp.plainClient
import okhttp3.Headers
import okhttp3.Protocol
import okhttp3.Response
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicLongArray
import kotlin.concurrent.thread
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import kotlin.time.Duration
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.nanoseconds
import kotlin.time.Duration.Companion.seconds

/** `make stress-kotlin` sets the scale to 100. */
class StressTest : BreakerTest() {
    private val scale = Integer.getInteger("caudao.scale", 1)
    private val random = Random(1)

    @Test
    fun `64 threads on a flapping service`() {
        val breaker = breaker { probes = 2 }
        val events = mutableListOf<Event>()
        breaker.onStateChange(events::add)
        val (succeeded, failed, rejected) = listOf(0, 1, 2)
        val seen = AtomicLongArray(3)
        fun call(work: () -> Unit): Int {
            val result = breaker.call({ if (it is Down) failed else rejected }) {
                succeeded.also { work() }
            }
            return result.also(seen::incrementAndGet)
        }

        repeat(2 * scale) { round ->
            together(64) { thread ->
                val luck = Random(round * 64 + thread)
                repeat(300) {
                    if (luck.nextInt(30) == 0) time.advance(4.seconds)
                    call { if (seen[succeeded] % 200 > 150 && luck.nextInt(4) > 0) down() }
                }
            }
            // Whatever state that left, a healthy service closes it.
            time.advance(10.seconds)
            repeat(2) { assertEquals(succeeded, call {}) }
            assertEquals(State.CLOSED, breaker.state)

            breaker.halfOpen()
            val decided = CountDownLatch(64)
            val results = together(64) {
                call { decided.apply { countDown() }.await(1, TimeUnit.MINUTES) }
                    .also { if (it == rejected) decided.countDown() }
            }
            assertEquals(2, results.count { it == succeeded })
        }
        breaker.assertCounts(successes = seen[succeeded], failures = seen[failed])
        assertEquals(seen[rejected], breaker.stats().rejected)
        assertTrue(events.any { it.reason == Reason.CONSECUTIVE_FAILURES })
        assertTrue(events.zipWithNext().all { (before, after) -> before.to == after.from })
        assertEquals(State.CLOSED, events.last().to)
    }

    @Test
    fun `the JVM exits quietly while daemon threads are calling`() = repeat(2 * scale) {
        val java = "${System.getProperty("java.home")}/bin/java"
        val classpath = System.getProperty("java.class.path")
        val flags = listOf("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath)
        val process = ProcessBuilder(listOf(java) + flags + BusyDaemons::class.java.name)
            .redirectErrorStream(true)
            .start()
        assertEquals("" to 0, process.inputReader().readText() to process.waitFor())
    }

    private fun mangled(text: String) = buildString {
        append(text)
        repeat(random.nextInt(1, 4)) {
            val start = random.nextInt(length + 1)
            val piece = listOf("", "9".repeat(30), "-", "1e999", ".", "\"", "\u0000", "\ud800", "{")
            replace(start, start + random.nextInt(3), piece.random(random))
        }
    }

    @Test
    fun `mangled state is loaded, or is refused and changes nothing`() {
        val exported = breaker().apply { trip() }.exportState()
        val breaker = breaker()
        val errors = List(300 * scale) {
            breaker.forceClosed()
            runCatching { breaker.restoreState(mangled(exported)) }.exceptionOrNull()
                ?.also { assertEquals(State.FORCED_CLOSED, breaker.state) }
        }
        val kinds = errors.map { it?.javaClass?.simpleName }.toSet()
        assertEquals(setOf(null, "IllegalArgumentException"), kinds)
    }

    @Test
    fun `extreme options are refused, or give a breaker that works`() {
        val counts = listOf(null, Int.MIN_VALUE, 0, 1, 10_000, 1_000_000, Int.MAX_VALUE)
        val shares = listOf(null, Double.NaN, -0.0, Double.MIN_VALUE, 1.0, Double.MAX_VALUE)
        val times = listOf(null, -Duration.INFINITE, 1.nanoseconds, 365.days, Duration.INFINITE)
        val values = listOf("consecutiveFailures", "windowCalls", "minCalls", "probes")
            .plus("maxConcurrent").associateWith { counts } +
            listOf("adaptive", "shadow").associateWith { listOf(true, false) } +
            listOf("failureRate", "jitter").associateWith { shares } +
            listOf("window", "slowCall", "cancelCountsAfter", "openFor", "maxOpenFor", "rampUp")
                .plus(listOf("maxRetryAfter", "probeTimeout")).associateWith { times }
        val errors = List(300 * scale) {
            val chosen = values.entries.shuffled(random).take(3)
            runCatching { breaker { chosen.forEach { given[it.key] = it.value.random(random) } } }
                .onSuccess { breaker ->
                    assertEquals("ran", breaker.call { "ran" })
                    repeat(3) { breaker.tryAcquire()?.failure(retryAfter = 365.days) }
                    breaker.restoreState(breaker.exportState())
                }
                .exceptionOrNull()
        }
        val kinds = errors.map { it?.javaClass?.simpleName }.toSet()
        assertEquals(setOf(null, "IllegalArgumentException"), kinds)
    }

    @Test
    fun `a mangled Retry-After opens it for between the period and the cap`() {
        val registry = registry { consecutiveFailures = 1 }
        val client = plainClient.newBuilder()
            .addInterceptor(BreakerInterceptor(registry))
            .addInterceptor { chain ->
                val hint = mangled(listOf("20", "Sun, 06 Mar 2061 08:49:37 GMT").random(random))
                Response.Builder().request(chain.request()).protocol(Protocol.HTTP_1_1)
                    .code(503).message("")
                    .headers(Headers.Builder().addUnsafeNonAscii("Retry-After", hint).build())
                    .build()
            }
            .build()
        repeat(300 * scale) {
            client.get("http://localhost").execute()
            assertTrue(registry.single().stats().retryAfter!! in 10.seconds..60.seconds)
            registry.single().reset()
        }
    }

    @Test
    fun `oversized text is refused, and is not repeated in the error`() {
        val huge = "[".repeat(100_000 * scale)
        for (use in listOf({
            Breaker(huge)
        }, { Registry()[huge] }, { breaker().restoreState(huge) })) {
            assertTrue(assertFailsWith<IllegalArgumentException> { use() }.message!!.length < 300)
        }
    }
}

object BusyDaemons {
    @JvmStatic
    fun main(arguments: Array<String>) {
        val registry = Registry(maxSize = 2) {}
        val busy = CountDownLatch(400)
        repeat(4) {
            thread(isDaemon = true) {
                while (true) {
                    registry["key ${Random.nextInt(3)}"].apply { call {} }.acquire()
                    busy.countDown()
                }
            }
        }
        busy.await()
    }
}
