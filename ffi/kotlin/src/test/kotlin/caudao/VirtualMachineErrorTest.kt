package caudao

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.test.runTest
import java.rmi.ServerError
import java.util.concurrent.Callable
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletionException
import java.util.concurrent.ExecutionException
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertFailsWith
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.seconds

class VirtualMachineErrorTest : BreakerTest() {
    @Test
    fun `it is ignored before any filter, with no retry or fallback`() = runTest {
        for (error in listOf(OutOfMemoryError(), StackOverflowError(), InternalError())) {
            val breaker = breaker { failureOn = { true } }
            val calls = listOf<suspend () -> Unit>(
                { breaker.call(Callable<Any> { throw error }) { "spare" } },
                { breaker.callBlocking(retries = 2, fallback = {}) { throw error } },
                { breaker.call(1.seconds, retries = 2, fallback = {}) { throw error } },
                { flow<Int> { throw error }.guardedBy(breaker, fallback = {}).collect() },
            )
            calls.forEach { call -> assertSame(error, assertFails { call() }) }
            breaker.assertCounts(ignored = 4)
        }
    }

    @Test
    fun `a timeout does not hide it`() = runTest {
        assertFailsWith<OutOfMemoryError> {
            breaker().call(timeout = 1.seconds, fallback = {}) {
                runCatching { awaitCancellation() }
                throw OutOfMemoryError()
            }
        }
    }

    @Test
    fun `nor does a future`() {
        val breaker = breaker()
        val future = CompletableFuture.failedFuture<Unit>(OutOfMemoryError())
        assertFailsWith<ExecutionException> { breaker.call(fallback = {}) { future.get() } }
        assertFailsWith<CompletionException> { breaker.call(fallback = {}) { future.join() } }
        breaker.call { future }
        breaker.assertCounts(ignored = 3)
    }

    @Test
    fun `one that the service reports is a failure`() {
        val breaker = breaker()
        val remote = ServerError("in the service", OutOfMemoryError())
        assertEquals("spare", breaker.call(fallback = { "spare" }) { throw remote })
        breaker.assertCounts(failures = 1)
    }
}
