package caudao.internal

import caudao.Breaker
import caudao.CallTimeoutException
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.isActive
import kotlinx.coroutines.withTimeoutOrNull
import java.util.concurrent.CancellationException
import java.util.concurrent.TimeUnit
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/** A call's own options. */
internal class Policy(val timeout: Duration?, val retries: Int, val retryDelay: Duration?)

/** The loop of blocking and suspending calls alike. [attempt] gives null if it timed out. */
internal inline fun <T> Breaker.runAttempts(
    policy: Policy,
    wait: (nanos: Long) -> Unit,
    fallback: (Throwable) -> T,
    attempt: () -> Result<T>?,
): T {
    engine.check(policy)
    var error: Throwable? = null
    var retried = 0
    while (true) {
        val ticket = engine.admit()
        if (ticket.isRejected) return fallback(error ?: engine.rejection(ticket)!!)
        val step = engine.finishLaterOnOverflow(ticket) {
            val result = attempt()?.onSuccess {
                classifier.returned(ticket, it, followsFutures = false, retried)
                return it
            }
            val thrown = result?.exceptionOrNull() ?: CallTimeoutException(policy.timeout)
            error = thrown
            val known = TIMED_OUT.onlyIf(result == null)
            classifier.threw(ticket, thrown, known, waited = 0, policy, retried++)
        }
        when (step.kind) {
            RETRY -> wait(step.nanos)
            FALL_BACK -> return fallback(error!!)
            else -> throw error!!
        }
    }
}

internal fun sleepBeforeRetry(nanos: Long) = try {
    TimeUnit.NANOSECONDS.sleep(nanos)
} catch (interrupt: InterruptedException) {
    // It is checked, so Spring would commit on it.
    Thread.currentThread().interrupt()
    throw CancellationException("interrupted while waiting to retry").initCause(interrupt)
}

internal suspend fun delayBeforeRetry(nanos: Long) {
    // A delay of zero would not notice.
    currentCoroutineContext().ensureActive()
    delay(nanos.nanoseconds)
}

/**
 * Null if the time ran out, whatever the block then made of its cancellation, short of a fatal
 * error. The block's error leaves as a value, because the coroutine library may replace a thrown
 * one with a copy.
 */
internal suspend fun <T> attemptWithin(timeout: Duration, block: suspend () -> T): Result<T>? {
    var result: Result<T>? = null
    try {
        withTimeoutOrNull(timeout) {
            result = runCatching { block() }
                .takeIf { isActive || it.exceptionOrNull()?.isFatal() == true }
        }
    } catch (cancellation: Throwable) {
        return Result.failure(cancellation)
    }
    return result
}
