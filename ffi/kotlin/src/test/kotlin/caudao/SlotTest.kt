package caudao

import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.flowOf
import java.util.concurrent.Callable
import java.util.concurrent.CompletableFuture
import java.util.concurrent.FutureTask
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.startCoroutine
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNotNull
import kotlin.test.assertNull

/** However a call ends, it frees its bulkhead slot, and only once, even if the stack overflows. */
class SlotTest : BreakerTest() {
    @Test
    fun `a future that is collected before it completes frees its slot`() {
        val breaker = breaker { maxConcurrent = 2 }
        val pending = breaker.call { CompletableFuture<Int>() }
        fun lose() {
            breaker.call { CompletableFuture<Int>() }
        }
        lose()
        collectGarbageUntil("the future is ignored") { breaker.stats().ignored == 1L }
        assertNotNull(breaker.tryAcquire()).use { assertNull(breaker.tryAcquire()) }
        pending.complete(1)
        breaker.assertCounts(successes = 1, ignored = 2)
    }

    /** Overflows the stack, and then runs [work] at each depth on the way back. */
    private fun atEachDepth(work: () -> Unit) {
        try {
            atEachDepth(work)
        } catch (_: StackOverflowError) {
        }
        work()
    }

    private fun freeSlots(breaker: Breaker): Int =
        generateSequence { breaker.tryAcquire() }.toList().onEach { it.ignore() }.size

    private fun assertSurvivesOverflows(work: Breaker.() -> Unit) {
        val breaker = breaker {
            consecutiveFailures = 1_000_000
            maxConcurrent = 100
        }
        // Slots that stay taken, so that one which is freed twice shows.
        val taken = List(50) { breaker.acquire() }
        // A class whose initializer overflows is unusable for good.
        breaker.work()
        val overflows = FutureTask { repeat(30) { atEachDepth { breaker.work() } } }
        Thread(null, overflows, "small stack", 160_000).start()
        overflows.get()
        collectGarbageUntil("the slots are free") { freeSlots(breaker) >= 50 }
        assertEquals(50, freeSlots(breaker))
        taken.forEach { it.close() }
    }

    private val error = Down()

    @Test
    fun `a stack overflow frees the slot of a call that returns`() =
        assertSurvivesOverflows { call { "answer" } }

    @Test
    fun `or throws`() = assertSurvivesOverflows { call(Callable<Any> { throw error }) { "spare" } }

    @Test
    fun `or jumps out`() = assertSurvivesOverflows work@{ call { return@work } }

    @Test
    fun `or has retries`() = assertSurvivesOverflows { callBlocking(retries = 1) {} }

    @Test
    fun `or gives a future`() =
        assertSurvivesOverflows { call { CompletableFuture.completedFuture(1) } }

    @Test
    fun `or has a permit`() = assertSurvivesOverflows { acquire().success() }

    @Test
    fun `or is a flow`() = assertSurvivesOverflows {
        suspend { flowOf(1).guardedBy(this).collect() }
            .startCoroutine(Continuation(EmptyCoroutineContext) { it.getOrThrow() })
    }
}
