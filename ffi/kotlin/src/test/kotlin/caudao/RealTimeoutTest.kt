package caudao

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.isActive
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import kotlin.test.Test
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.milliseconds

/** Timeouts that fire on another thread, which they never do in `runTest`. */
class RealTimeoutTest : BreakerTest() {
    private val brief = 20.milliseconds

    @Test
    fun `an outer timeout is a failure for an inner breaker too`() {
        val (outer, inner) = List(2) { breaker().apply { forceClosed() } }
        for (dispatcher in listOf(Dispatchers.Default, Dispatchers.IO, Dispatchers.Unconfined)) {
            var seen: Throwable? = null
            assertFailsWith<CallTimeoutException> {
                runBlocking(dispatcher) {
                    outer.call(brief) {
                        seen = runCatching {
                            withTimeoutOrNull(1.days) { inner.call(1.days) { awaitCancellation() } }
                        }.exceptionOrNull()
                    }
                }
            }
            assertIs<TimeoutCancellationException>(seen)
        }
        listOf(outer, inner).forEach { it.assertCounts(failures = 3) }
    }

    @Test
    fun `work that never suspends sees that its time is up`() = runBlocking(Dispatchers.IO) {
        val error = breaker().call(brief, fallback = { it }) {
            while (currentCoroutineContext().isActive) Thread.sleep(1)
        }
        assertTrue(error is CallTimeoutException)
    }

    @Test
    fun `the caller's own cancellation or deadline stays its own`() = runBlocking(Dispatchers.IO) {
        val breaker = breaker()
        launch {
            cancel()
            breaker.call(brief, fallback = { error("fell back") }) {
                // It is still tidying up when the time runs out.
                withContext(NonCancellable) { delay(brief * 5) }
            }
        }.join()
        assertFailsWith<TimeoutCancellationException> {
            withTimeout(brief) { breaker.call(1.days) { awaitCancellation() } }
        }
        breaker.assertCounts(failures = 1, ignored = 1)
    }
}
