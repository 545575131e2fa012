package caudao

import java.io.IOException
import java.util.concurrent.Callable
import java.util.concurrent.CopyOnWriteArrayList
import java.util.concurrent.CyclicBarrier
import java.util.concurrent.Executors
import java.util.concurrent.TimeUnit
import java.util.logging.Handler
import java.util.logging.LogRecord
import java.util.logging.Logger
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds
import kotlin.time.TimeSource

/** Gives each test a clock, and breakers that three failures open for ten seconds. */
abstract class BreakerTest {
    val time = ManualClock()

    fun breaker(name: String = "service", configure: BreakerOptions.() -> Unit = {}) =
        Breaker(name) {
            consecutiveFailures = 3
            openFor = 10.seconds
            clock = time
            configure()
        }

    fun registry(maxSize: Int? = null, configure: BreakerOptions.() -> Unit = {}) =
        Registry(maxSize) {
            consecutiveFailures = 3
            openFor = 10.seconds
            clock = time
            configure()
        }

    fun Breaker.halfOpen() = apply {
        trip()
        time.advance(10.seconds)
    }
}

class Down : IOException("down")

fun down(): String = throw Down()

fun Breaker.fail(times: Int = 1) = repeat(times) { assertFailsWith<Down> { call { down() } } }

fun Breaker.assertCounts(successes: Long = 0, failures: Long = 0, ignored: Long = 0) = assertEquals(
    listOf(successes, failures, ignored),
    stats().let { listOf(it.successes, it.failures, it.ignored) },
    "successes, failures, ignored",
)

fun Breaker.events(): List<Event> = CopyOnWriteArrayList<Event>().apply { onStateChange(::add) }

fun logsOf(onRecord: () -> Unit = {}, work: () -> Unit): List<LogRecord> {
    val records = CopyOnWriteArrayList<LogRecord>()
    val handler = object : Handler() {
        override fun publish(record: LogRecord) {
            onRecord()
            records += record
        }

        override fun flush() = Unit

        override fun close() = Unit
    }
    val logger = Logger.getLogger("caudao").apply { addHandler(handler) }
    try {
        work()
    } finally {
        logger.removeHandler(handler)
    }
    return records
}

/** Starts [count] threads together, and gives their results. */
fun <T> together(count: Int, work: (Int) -> T): List<T> {
    val pool = Executors.newFixedThreadPool(count)
    val start = CyclicBarrier(count)
    try {
        return List(count) { index -> pool.submit(Callable { start.await().let { work(index) } }) }
            .map { it.get(2, TimeUnit.MINUTES) }
    } finally {
        pool.shutdownNow()
    }
}

fun collectGarbageUntil(what: String, holds: () -> Boolean) {
    val deadline = TimeSource.Monotonic.markNow() + 1.minutes
    while (!holds()) {
        assertTrue(deadline.hasNotPassedNow(), "never happened: $what")
        System.gc()
        Thread.sleep(5)
    }
}

/** A response of a client that nobody has heard of. */
class Reply(val statusCode: Int, private val retryAfter: String? = null) : AutoCloseable {
    var isClosed = false

    fun header(name: String) = retryAfter.takeIf { name == "Retry-After" }

    override fun close() {
        isClosed = true
    }
}
