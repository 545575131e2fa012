package caudao

import io.reactivex.rxjava3.core.Single
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.flow.flowOf
import java.io.ByteArrayOutputStream
import java.io.ObjectInputStream
import java.io.ObjectOutputStream
import java.util.concurrent.CompletableFuture
import java.util.concurrent.FutureTask
import java.util.concurrent.SubmissionPublisher
import java.util.logging.Level
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class CallTest : BreakerTest() {
    @Test
    fun `the caller and the event get the very error that trips it`() {
        val breaker = breaker()
        val events = breaker.events()
        val error = Down()
        breaker.fail(2)
        assertSame(error, assertFailsWith<Down> { breaker.call { throw error } })
        assertSame(error, events.single().error)
        assertEquals("service", events.single().name)
    }

    @Test
    fun `a rejection is unchecked and says why, even after serialization`() {
        val breaker = breaker("cầu dao 🔌").apply { trip() }
        val thrown = assertFailsWith<RuntimeException> { breaker.call { down() } }
        val bytes = ByteArrayOutputStream()
        ObjectOutputStream(bytes).use { it.writeObject(thrown) }
        val copy = ObjectInputStream(bytes.toByteArray().inputStream()).readObject()
        assertIs<CircuitOpenException>(copy)
        val message = "circuit \"cầu dao 🔌\" is open: it was opened by hand; retry in 10 s"
        assertEquals(message, copy.message)
        assertEquals(10.seconds, copy.retryAfter)
        assertNull(breaker.tryAcquire())
    }

    @Test
    fun `jumping out of the block is a success, and frees its slot`() {
        val breaker = breaker { maxConcurrent = 1 }
        fun early(): Int = breaker.call { return 7 }
        repeat(3) { assertEquals(7, early()) }
        for (round in 1..3) {
            breaker.call(fallback = { throw it }) { if (round < 3) continue else break }
        }
        breaker.assertCounts(successes = 6)
    }

    @Test
    fun `filters are tried lazily and in order`() {
        val tried = mutableListOf<String>()
        fun filter(name: String) = { error: Throwable ->
            tried += name
            name in error.message!!
        }
        val breaker = breaker {
            failureOn = filter("f")
            successOn = filter("s")
            ignoreOn = filter("i")
        }
        for (message in listOf("isf", "sf", "f", "")) {
            assertFailsWith<IllegalStateException> { breaker.call { error(message) } }
            tried += " "
        }
        assertEquals("i is isf isf ", tried.joinToString(""))
        breaker.assertCounts(successes = 1, failures = 1, ignored = 2)
    }

    @Test
    fun `a predicate that throws is logged, and the call is ignored`() {
        val breaker = breaker {
            ignoreOn = { error("in ignoreOn") }
            failureOnResult = { error("in failureOnResult") }
        }
        val logs = logsOf {
            assertFailsWith<Down> { breaker.call(fallback = { "fallback" }) { down() } }
            assertEquals(1, breaker.call { 1 })
        }
        assertEquals(listOf("in ignoreOn", "in failureOnResult"), logs.map { it.thrown.message })
        breaker.assertCounts(ignored = 2)
    }

    @Test
    fun `a hint lengthens the open period, and a bad one is dropped`() {
        for ((hint, period) in listOf(30 to 30, 1000 to 60, -1 to 10)) {
            val breaker = breaker { retryAfter = { hint.seconds } }.apply { fail(3) }
            assertEquals(period.seconds, breaker.stats().retryAfter)
        }
    }

    @Test
    fun `isRejection follows causes, even round a ring`() {
        val error = Exception()
        error.initCause(Exception(error))
        assertFalse(error.isRejection())
        val rejection = runCatching { breaker().apply { trip() }.acquire() }.exceptionOrNull()
        assertTrue(Exception(rejection).isRejection())
    }

    @Test
    fun `a probe that is guarded twice passes, with a warning`() {
        val breaker = breaker().halfOpen()
        val logs = logsOf {
            assertFailsWith<CircuitOpenException> { breaker.call { breaker.call {} } }
        }
        assertEquals(State.CLOSED, breaker.state)
        assertEquals(1, logs.count { it.level == Level.WARNING && "twice" in it.message })
    }

    @Test
    fun `an interrupted call is ignored, with no retry or fallback`() {
        val breaker = breaker()
        Thread.currentThread().interrupt()
        assertFailsWith<Down> { breaker.callBlocking(retries = 2, fallback = { "no" }) { down() } }
        assertFailsWith<InterruptedException> {
            breaker.callBlocking(retries = 2, fallback = {}) { Thread.sleep(60_000) }
        }
        breaker.assertCounts(ignored = 2)
    }

    @Test
    fun `a future is counted when it completes`() {
        val breaker = breaker { ignoreOn = { it is IllegalStateException } }
        val futures = List(5) { breaker.call { CompletableFuture<Int>() } }
        val source = CompletableFuture<Int>()
        breaker.call { source.thenApply { it + 1 } }
        breaker.assertCounts()

        futures[0].complete(1)
        futures[1].completeExceptionally(Down())
        source.completeExceptionally(IllegalStateException())
        futures[2].cancel(false)
        breaker.assertCounts(successes = 1, failures = 1, ignored = 2)
        time.advance(5.seconds)
        futures[3].cancel(false)
        breaker.assertCounts(successes = 1, failures = 2, ignored = 2)
    }

    @Test
    fun `work that is still to come is never a success`() {
        val breaker = breaker().halfOpen()
        val lazy = listOf(
            flowOf(1),
            CompletableDeferred<Int>(),
            FutureTask {},
            SubmissionPublisher<Int>(),
            Single.just(1),
        )
        val messages = (lazy + lazy).map {
            assertFailsWith<IllegalArgumentException> { breaker.call<Any> { it } }.message!!
        }
        assertContains(messages[0], "guardedBy")
        assertFailsWith<IllegalArgumentException> {
            breaker.callBlocking<Any>(retries = 1) { CompletableFuture<Int>() }
        }
        breaker.assertCounts(ignored = 11)
        assertEquals(listOf(1), breaker.call { listOf(1) })
        assertEquals(State.CLOSED, breaker.state)
    }

    @Test
    fun `an ignored probe makes way for the next`() {
        val breaker = breaker { ignoreOn = { it is Down } }.halfOpen()
        breaker.fail(2)
        breaker.call {}
        assertEquals(State.CLOSED, breaker.state)
    }

    @Test
    fun `a retry whose result is a failure does not lengthen the default rule's streak`() {
        val breaker = Breaker("service") { failureOnResult = { true } }
        var attempts = 0
        breaker.callBlocking(retries = 1, Duration.ZERO) { if (attempts++ == 0) down() else "bad" }
        assertEquals(2L to 1L, breaker.stats().run { failures to streak })
    }

    @Test
    fun `blocking retries sleep for the hint, and stop when the circuit opens`() {
        val breaker = breaker { retryAfter = { 20.milliseconds } }
        val began = System.nanoTime()
        assertFailsWith<Down> { breaker.callBlocking(retries = 9, Duration.ZERO) { down() } }
        assertTrue(System.nanoTime() - began >= 40_000_000)
        breaker.assertCounts(failures = 3)
        assertEquals(0, breaker.stats().rejected)
    }
}
