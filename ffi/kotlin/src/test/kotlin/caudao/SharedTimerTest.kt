package caudao

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.isActive
import kotlinx.coroutines.job
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import java.lang.ref.WeakReference
import java.util.concurrent.CompletableFuture
import java.util.concurrent.TimeUnit
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.startCoroutine
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.measureTime

/** Timeouts on the dispatchers that keep real time, and so cannot be tested on a manual clock. */
class SharedTimerTest : BreakerTest() {
    private val brief = 20.milliseconds

    @Test
    fun `it cancels as withTimeout does, also after the timer has been idle`() {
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
    fun `of many calls, those that hang get their whole time`() = runBlocking(Dispatchers.IO) {
        val breaker = breaker().apply { forceClosed() }
        val waits = List(200) { index ->
            async {
                delay(index / 5L)
                breaker.call(1.days) { delay(1) }
                measureTime { breaker.call(brief, fallback = {}) { awaitCancellation() } }
            }
        }
        assertTrue(waits.awaitAll().min() >= brief)
        breaker.assertCounts(successes = 200, failures = 200)
    }

    @Test
    fun `work that never suspends is told that its time is up`() = runBlocking(Dispatchers.IO) {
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

    @Test
    fun `a caller that goes on in the timer's thread does not stop the timer`() {
        val breaker = breaker()
        suspend fun hang() = breaker.call(brief, fallback = {}) { awaitCancellation() }
        val finished = CompletableFuture<Result<Unit>>()
        // With no dispatcher, as in `suspend fun main`.
        suspend { hang().also { runBlocking(Dispatchers.Unconfined) { hang() } } }
            .startCoroutine(Continuation(EmptyCoroutineContext, finished::complete))
        finished.get(30, TimeUnit.SECONDS).getOrThrow()
        breaker.assertCounts(failures = 2)
    }

    @Test
    fun `a call that has ended is let go`() {
        val job = CompletableDeferred<WeakReference<Any>>()
        runBlocking(Dispatchers.IO) {
            val answer = breaker().call(1.days) {
                job.complete(WeakReference(currentCoroutineContext().job))
                "up"
            }
            assertEquals("up", answer)
        }
        collectGarbageUntil("the call's job is freed") { job.getCompleted().get() == null }
    }
}
