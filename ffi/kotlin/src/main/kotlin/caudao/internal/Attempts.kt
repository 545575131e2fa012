package caudao.internal

import caudao.Breaker
import caudao.CallTimeoutException
import caudao.ffi.NativeEnding
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.ensureActive
import java.util.concurrent.CancellationException
import java.util.concurrent.TimeUnit
import kotlin.time.Duration.Companion.nanoseconds

internal fun <T> Breaker.runBlockingAttempts(
    plan: Plan,
    fallback: ((Throwable) -> T)?,
    block: () -> T,
): T = runAttempts(
    plan,
    attempt = { runCatching(block) },
    wait = { sleep(it) },
    fallback = { (fallback ?: throw it)(it) },
)

private fun sleep(nanos: Long) = try {
    TimeUnit.NANOSECONDS.sleep(nanos)
} catch (interrupt: InterruptedException) {
    // It is checked, so Spring would commit on it.
    Thread.currentThread().interrupt()
    throw CancellationException("interrupted while waiting to retry").initCause(interrupt)
}

internal suspend fun <T> Breaker.runSuspendingAttempts(
    plan: Plan,
    fallback: (suspend (Throwable) -> T)?,
    block: suspend () -> T,
): T = runAttempts(
    plan,
    attempt = {
        if (plan.timeout == null) runCatching { block() } else plan.timeout.run(block)
    },
    wait = {
        // A delay of zero would not notice.
        currentCoroutineContext().ensureActive()
        delay(it.nanoseconds)
    },
    fallback = { (fallback ?: throw it)(it) },
)

/** [attempt] gives null if it timed out. */
private inline fun <T> Breaker.runAttempts(
    plan: Plan,
    attempt: () -> Result<T>?,
    wait: (nanos: Long) -> Unit,
    fallback: (Throwable) -> T,
): T {
    var lastError: Throwable? = null
    var retried = 0
    while (true) {
        val ticket = admit()
        if (ticket < 0) return fallback(lastError ?: engine.rejection(ticket))
        val error: Throwable
        val step = try {
            val result = attempt()?.onSuccess {
                judge.returned(ticket, it, followsFutures = false)
                return it
            }
            error = result?.exceptionOrNull() ?: CallTimeoutException(plan.timeout?.length)
            when (result) {
                null -> engine.finish(ticket, NativeEnding.TIMED_OUT, NO_HINT, error, plan, retried)
                else -> judge.raised(ticket, error, plan, retried)
            }
        } catch (overflow: StackOverflowError) {
            lostTickets.add(ticket)
            throw overflow
        }
        if (!step.retries) return if (step.fallsBack) fallback(error) else throw error
        wait(step.nanos)
        lastError = error
        retried++
    }
}
