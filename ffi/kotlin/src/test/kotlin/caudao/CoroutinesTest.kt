package caudao

import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.joinAll
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.currentTime
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import java.io.IOException
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.time.Duration
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds

class CoroutinesTest : BreakerTest() {
    /** Each way to make a suspending call. A fallback that runs fails the test. */
    private val styles = listOf<suspend Breaker.(suspend () -> Unit) -> Unit>(
        { work -> call { work() } },
        { work -> call(fallback = { error("fell back") }) { work() } },
        { work -> call(retries = 2, fallback = { error("fell back") }) { work() } },
        { work -> call(1.days, retries = 2, fallback = { error("fell back") }) { work() } },
        { work -> flow { emit(work()) }.guardedBy(this) { error("fell back") }.collect {} },
    )

    @Test
    fun `three expired deadlines open it, whatever the filters say`() = runTest {
        for (guarded in styles) {
            val breaker = breaker { ignoreOn = { true } }
            repeat(2) {
                assertFailsWith<TimeoutCancellationException> {
                    withTimeout(1.seconds) { breaker.guarded { awaitCancellation() } }
                }
            }
            withTimeoutOrNull(1.seconds) { launch { breaker.guarded { awaitCancellation() } } }
            breaker.assertCounts(failures = 3)
            assertEquals(State.OPEN, breaker.state)
        }
    }

    @Test
    fun `cancelled parents count for nothing, and do not end the streak`() = runTest {
        for (guarded in styles) {
            val breaker = breaker().apply { fail(2) }
            repeat(50) {
                val parent = launch { launch { breaker.guarded { awaitCancellation() } } }
                runCurrent()
                time.advance(1.minutes)
                parent.cancelAndJoin()
            }
            breaker.assertCounts(failures = 2, ignored = 50)
            breaker.fail()
            assertEquals(State.OPEN, breaker.state)
        }
    }

    @Test
    fun `a cancelled probe makes way for the next, and a hung one after probeTimeout`() = runTest {
        for (guarded in styles) {
            val breaker = breaker().halfOpen()
            fun probe() = launch(start = CoroutineStart.UNDISPATCHED) {
                breaker.guarded { awaitCancellation() }
            }
            probe().cancelAndJoin()
            val hung = probe()
            assertNull(breaker.tryAcquire())
            time.advance(10.seconds)
            breaker.guarded {}
            assertEquals(State.CLOSED, breaker.state)
            hung.cancel()
        }
    }

    @Test
    fun `of 100 callers as the period ends, exactly two run`() = runTest {
        for (guarded in styles) {
            val breaker = breaker { probes = 2 }.halfOpen()
            var ran = 0
            List(100) {
                launch { runCatching { breaker.guarded { delay(1.seconds).also { ran++ } } } }
            }.joinAll()
            assertEquals(2, ran)
            assertEquals(State.CLOSED, breaker.state)
        }
    }

    @Test
    fun `a call that is cancelled by its sibling's rejection does not fall back`() = runTest {
        val open = breaker().apply { trip() }
        val breaker = breaker()
        var fellBack = false
        assertFailsWith<CircuitOpenException> {
            coroutineScope {
                launch { breaker.call(fallback = { fellBack = true }) { awaitCancellation() } }
                launch { open.call {} }
            }
        }
        assertFalse(fellBack)
        breaker.assertCounts(ignored = 1)
    }

    @Test
    fun `jumping out after a suspension, or out of the fallback, reports once`() = runTest {
        val breaker = breaker()
        suspend fun early(work: () -> String): String =
            breaker.call(fallback = { return "spare" }) {
                delay(1.seconds)
                return work()
            }
        assertEquals(listOf("up", "spare"), listOf(early { "up" }, early(::down)))
        breaker.assertCounts(successes = 1, failures = 1)
    }

    @Test
    fun `a timeout cancels the work and is a failure, whatever the work makes of it`() = runTest {
        val breaker = breaker { ignoreOn = { true } }
        val events = breaker.events()
        val works = listOf<suspend () -> Any>(
            { awaitCancellation() },
            { runCatching { awaitCancellation() } },
            { runCatching { awaitCancellation() }.getOrElse { down() } },
        )
        val errors = works.map { work ->
            assertFailsWith<CallTimeoutException> { breaker.call(timeout = 2.seconds) { work() } }
        }
        assertEquals(6000, currentTime)
        assertEquals("the call timed out after 2s", errors[0].message)
        assertSame(errors[2], events.single().error)
    }

    @Test
    fun `within a timeout, null and errors pass untouched`() = runTest {
        val breaker = breaker()
        assertNull(breaker.call(timeout = 1.seconds) { null })
        val error = IOException("a class that the coroutine library would copy")
        val thrown = runCatching {
            breaker.call(timeout = 1.seconds) {
                delay(1.milliseconds)
                throw error
            }
        }
        assertSame(error, thrown.exceptionOrNull())
    }

    @Test
    fun `each attempt has its own timeout, and the fallback gets the last error`() = runTest {
        val breaker = breaker { consecutiveFailures = 10 }
        val last = breaker.call(1.seconds, retries = 2, Duration.ZERO, fallback = { it }) {
            awaitCancellation()
        }
        assertIs<CallTimeoutException>(last)
        assertEquals(3000, currentTime)
        breaker.assertCounts(failures = 3)
    }

    @Test
    fun `retries wait for the hint, and end with a success`() = runTest {
        val breaker = breaker { retryAfter = { 7.seconds } }
        var attempts = 0
        assertEquals("up", breaker.call(retries = 5) { if (++attempts < 3) down() else "up" })
        assertEquals(14_000, currentTime)
        breaker.assertCounts(successes = 1, failures = 2)
    }

    @Test
    fun `a retry that is rejected gives the last real error`() = runTest {
        val breaker = breaker { retryAfter = { 1.seconds } }
        launch { breaker.trip() }
        assertFailsWith<Down> { breaker.call(retries = 5) { down() } }
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `cancelling between attempts ends the call`() = runTest {
        val breaker = breaker { retryAfter = { 1.seconds } }
        val call =
            launch { breaker.call(retries = 5, fallback = { error("fell back") }) { down() } }
        runCurrent()
        call.cancelAndJoin()
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `a cancelled call is not retried, even with no delay`() = runTest {
        val breaker = breaker()
        launch {
            breaker.call(retries = 5, Duration.ZERO) {
                cancel()
                down()
            }
        }.join()
        breaker.assertCounts(failures = 1)
    }
}
