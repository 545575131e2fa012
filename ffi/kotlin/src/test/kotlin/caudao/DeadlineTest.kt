package caudao

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.test.currentTime
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.ZERO
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds

class DeadlineTest : BreakerTest() {
    @Test
    fun `an attempt ends at the earlier of its timeout and the deadline`() = runTest {
        val breaker = breaker()
        val error = assertFailsWith<CallTimeoutException> {
            breaker.call(2.minutes, 9, ZERO, deadline = 5.minutes) { awaitCancellation() }
        }
        assertEquals("the call timed out after 5m" to 300_000L, error.message to currentTime)
        breaker.assertCounts(failures = 2, ignored = 1)
    }

    @Test
    fun `a retry that had waited long enough is a failure`() = runTest {
        val breaker = breaker { cancelCountsAfter = 5.seconds }
        var attempts = 0
        assertFailsWith<CallTimeoutException> {
            breaker.call(retries = 1, ZERO, deadline = 1.minutes) {
                if (attempts++ == 0) down()
                time.advance(5.seconds)
                awaitCancellation()
            }
        }
        breaker.assertCounts(failures = 2)
    }

    @Test
    fun `a wait that it overtakes ends with the last error, and a fallback may pass it`() =
        runTest {
            val breaker = breaker { retryAfter = { 30.seconds } }
            val slowly: suspend (Throwable) -> Any = { it.also { delay(1.minutes) } }
            val error = breaker.call(retries = 1, fallback = slowly, deadline = 1.minutes) {
                delay(50.seconds)
                down()
            }
            assertTrue(error is Down)
            assertEquals(120_000, currentTime)
            breaker.assertCounts(failures = 1)
        }

    @Test
    fun `a response that comes too late is closed`() = runBlocking(Dispatchers.Default) {
        val reply = Reply(200)
        assertFailsWith<CallTimeoutException> {
            breaker().call<Reply>(deadline = 5.milliseconds) {
                runCatching { awaitCancellation() }
                reply
            }
        }
        assertTrue(reply.isClosed)
    }

    @Test
    fun `the caller's cancellation stays its own, in an attempt and in a wait`() = runTest {
        val breaker = breaker { retryAfter = { 30.seconds } }
        var wentOn = false
        for (work in listOf<suspend () -> String>({ awaitCancellation() }, { down() })) {
            val job = launch {
                breaker.call(retries = 1, fallback = { "" }, deadline = 1.minutes, block = work)
                wentOn = true
            }
            runCurrent()
            job.cancel()
            job.join()
        }
        assertFalse(wentOn)
        breaker.assertCounts(failures = 1, ignored = 1)
    }

    @Test
    fun `blocking work outlasts it, but is not retried`() {
        val breaker = breaker()
        assertFailsWith<Down> {
            breaker.callBlocking(retries = 2, ZERO, deadline = 1.milliseconds) {
                Thread.sleep(2)
                down()
            }
        }
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `a bad one is refused by name`() = runTest {
        val error = assertFailsWith<IllegalArgumentException> { breaker().call(deadline = ZERO) {} }
        assertEquals("deadline", error.message!!.substringBefore(" must"))
    }
}
