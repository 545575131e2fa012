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
@PublishedApi
internal class Policy(val timeout: Duration?, val retries: Int, val retryDelay: Duration?)

/** The policy of a call that has only a fallback. */
@PublishedApi
internal val NO_RETRIES: Policy = Policy(timeout = null, retries = 0, retryDelay = null)

/** The loop of blocking and suspending calls alike. [attempt] gives null if it timed out. */
@Suppress("UNCHECKED_CAST")
internal inline fun <T> Breaker.runAttempts(
    policy: Policy,
    wait: (nanos: Long) -> Unit,
    fallback: (Throwable) -> T,
    attempt: () -> Result<T>?,
): T {
    engine.check(policy)
    // Its response stays open until a retry is admitted, since the caller gets it if none is.
    var last: Failed? = null
    var retried = 0
    try {
        while (true) {
            val ticket = engine.admit()
            if (ticket.isRejected) {
                last = last ?: classifier.rejected(ticket)
                break
            }
            val failed = engine.finishLaterOnOverflow(ticket) {
                last?.discardUnless(null)
                last = null
                val began = classifier.begin()
                val result = attempt()
                if (result?.isSuccess == true) {
                    val value = classifier.returned(
                        ticket,
                        result.getOrNull(),
                        began,
                        policy,
                        retried++,
                    )
                    value as? Failed ?: return value as T
                } else {
                    val error = result?.exceptionOrNull() ?: CallTimeoutException(policy.timeout)
                    val known = TIMED_OUT.onlyIf(result == null)
                    Failed(classifier.threw(ticket, error, began, known, policy, retried++), error)
                }
            }
            last = failed
            if (failed.step.kind != RETRY) break
            wait(failed.step.nanos)
        }
    } catch (thrown: Throwable) {
        last?.discardUnless(null)
        throw thrown
    }
    return last!!.fallBack(fallback)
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
