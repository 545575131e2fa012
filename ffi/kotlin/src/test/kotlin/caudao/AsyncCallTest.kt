package caudao

import java.time.Duration
import java.util.concurrent.Callable
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletableFuture.completedFuture
import java.util.concurrent.CompletableFuture.failedFuture
import java.util.concurrent.CompletionException
import java.util.concurrent.CopyOnWriteArrayList
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit.MILLISECONDS
import java.util.function.Function
import java.util.function.Supplier
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

/** What only futures have. The shared cases replay the rest through `callAsync` too. */
class AsyncCallTest : BreakerTest() {
    private val eager = CallPolicy().retries(2).retryDelay(Duration.ZERO)
    private val brief = Duration.ofMillis(20)
    private val started = CopyOnWriteArrayList<CompletableFuture<Any?>>()
    private val hang = Supplier { CompletableFuture<Any?>().also(started::add) }
    private val spare = Function<Throwable, Any?> { it }

    private fun CompletableFuture<*>.error() = assertFailsWith<CompletionException> { join() }.cause

    private fun waitUntil(holds: () -> Boolean) {
        while (!holds()) Thread.sleep(1)
    }

    @Test
    fun `a rejection, and an error that the work throws, fail the future`() {
        val service = breaker()
        assertIs<Down>(service.callAsync<String>(eager, { throw Down() }).error())
        assertIs<CircuitOpenException>(service.callAsync(hang).error())
        assertEquals(emptyList(), started)
        service.assertCounts(failures = 3)
    }

    @Test
    fun `Java's blocking forms follow a future with their fallback and their retries`() {
        val spare = Function<Throwable, CompletableFuture<Any?>> { completedFuture(it) }
        val forms = listOf<Breaker.(Supplier<CompletableFuture<Any?>>) -> CompletableFuture<Any?>>(
            { call(Callable(it::get), spare) },
            { get(it, spare) },
            { get(CallPolicy(), it, spare) },
            { callBlocking(0, 0, MILLISECONDS, it::get, spare) },
        )
        for (guarded in forms) {
            val service = breaker()
            val (answered, failed, cancelled) = List(3) { service.guarded(hang) }
            service.assertCounts()
            started[0].complete("fresh")
            started[1].completeExceptionally(Down())
            cancelled.cancel(true)
            assertEquals("fresh", answered.join())
            assertIs<Down>(failed.join())
            assertTrue(started[2].isCancelled)
            service.assertCounts(successes = 1, failures = 1, ignored = 1)
            service.trip()
            assertIs<CircuitOpenException>(service.guarded(hang).join())
            started.clear()
        }
        val service = breaker()
        val replies = mutableListOf(failedFuture(Down()), failedFuture(Down()), completedFuture(1))
        assertEquals(1, service.get(eager, Supplier { replies.removeAt(0) }).join())
        service.assertCounts(successes = 1, failures = 2)
    }

    @Test
    fun `a fallback gets the cause, may give null, and fails the future if it throws`() {
        val service = breaker { consecutiveFailures = 10 }
        val down = Supplier { failedFuture<Any?>(Down()).thenApply { it } }
        assertIs<Down>(service.callAsync(down, spare).join())
        assertNull(service.callAsync(down) { null }.join())
        assertIs<IllegalStateException>(service.callAsync(down) { error("no spare") }.error())
        assertEquals("up", service.callAsync({ completedFuture<Any?>("up") }, spare).join())
    }

    @Test
    fun `a timeout cancels each attempt`() {
        val service = breaker()
        assertIs<CallTimeoutException>(service.callAsync(eager.timeout(brief), hang).error())
        waitUntil { started.count { it.isCancelled } == 3 }
        service.assertCounts(failures = 3)
    }

    @Test
    fun `a deadline ends the call before its timeout`() {
        val policy = eager.timeout(Duration.ofHours(1)).deadline(brief)
        val service = breaker()
        assertIs<CallTimeoutException>(service.callAsync(policy, hang, spare).join())
        service.assertCounts(failures = 1)
    }

    @Test
    fun `work that outlasts its timeout before it gives a future is still cancelled`() {
        val service = breaker()
        val slow = Supplier { waitUntil { service.stats().failures == 1L }.let { hang.get() } }
        assertIs<CallTimeoutException>(service.callAsync(CallPolicy().timeout(brief), slow).error())
        waitUntil { started.single().isCancelled }
    }

    @Test
    fun `a fallback that blocks delays no other call's timeout`() {
        val (entered, release) = List(2) { CountDownLatch(1) }
        val timed = CallPolicy().timeout(Duration.ofMillis(200))
        breaker().callAsync(timed, hang) { entered.countDown().also { release.await() } }
        entered.await()
        assertIs<CallTimeoutException>(breaker().callAsync(timed, hang).error())
        release.countDown()
    }

    @Test
    fun `cancelling reaches the attempt, frees its slot, and counts after a long wait`() {
        val service = breaker { maxConcurrent = 1 }
        service.callAsync(eager, hang, spare).cancel(true)
        service.callAsync(eager, hang, spare).also { time.advance(5.seconds) }.cancel(true)
        assertEquals(listOf(true, true), started.map { it.isCancelled })
        service.assertCounts(failures = 1, ignored = 1)
    }

    @Test
    fun `the JDK's timeouts are failures, inside the work or around the call`() {
        val service = breaker()
        service.callAsync(eager, hang).orTimeout(20, MILLISECONDS)
        service.callAsync(eager, hang).completeOnTimeout("late", 20, MILLISECONDS)
        waitUntil { started.all { it.isCancelled } }
        val inner = service.callAsync(eager, hang)
        started.last().completeOnTimeout("late", 20, MILLISECONDS)
        assertEquals("late", inner.join())
        service.assertCounts(failures = 3)
    }

    @Test
    fun `each response that the caller does not get is closed`() {
        val service = breaker { failureOnResult = ::isHttpFailure }
        val replies = List(3) { Reply(503) }
        val next = replies.iterator()
        assertSame(replies[2], service.callAsync(eager, { completedFuture(next.next()) }).join())
        assertEquals(listOf(true, true, false), replies.map { it.isClosed })

        val source = CompletableFuture<Reply>()
        breaker().callAsync({ source.minimalCompletionStage() }).cancel(true)
        assertTrue(Reply(200).also(source::complete).isClosed)
    }

    @Test
    fun `no retry follows a cancellation during the wait`() {
        val service = breaker { failureOnResult = ::isHttpFailure }
        val reply = Reply(503, retryAfter = "2")
        val call = service.callAsync(eager, hang)
        started.single().complete(reply)
        assertFalse(reply.isClosed)
        call.cancel(true)
        waitUntil { reply.isClosed }
        assertEquals(1, started.size)
    }
}
