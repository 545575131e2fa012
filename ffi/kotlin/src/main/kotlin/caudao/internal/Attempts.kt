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

/** A call's own options. Its [deadline] runs from when it is made. */
@PublishedApi
internal class Policy(
    val timeout: Duration?,
    val retries: Int = 0,
    val retryDelay: Duration? = null,
    val deadline: Duration? = null,
    /** Whether the caller can take an [Unfinished] attempt. */
    val followsFutures: Boolean = false,
) {
    private val began = if (deadline == null) 0 else System.nanoTime()

    val timeLeft: Duration? get() = deadline?.minus((System.nanoTime() - began).nanoseconds)
}

/** The policy of a call that has only a fallback. */
@PublishedApi
internal val NO_RETRIES: Policy = Policy(timeout = null)

/**
 * The loop of blocking and suspending calls alike, which gives the value for the caller or a
 * [Failed]. [attempt] gives null if it ran out of time, and [hasExpired] tells whether the
 * deadline's timer has fired.
 */
internal inline fun Breaker.runAttempts(
    policy: Policy,
    wait: (nanos: Long) -> Unit,
    hasExpired: () -> Boolean = { false },
    attempt: () -> Result<Any?>?,
): Any? {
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
                val began = when (policy.deadline) {
                    null -> classifier.begin(ticket)
                    else -> engine.stamp()
                }
                val result = attempt()
                if (result?.isSuccess == true) {
                    val value = classifier.returned(
                        ticket,
                        result.getOrNull(),
                        began,
                        policy,
                        retried++,
                    )
                    value as? Failed ?: return value
                } else {
                    val expired = hasExpired()
                    val error = result?.exceptionOrNull()
                        ?: CallTimeoutException(if (expired) policy.deadline else policy.timeout)
                    val known = (if (expired) OUT_OF_TIME else TIMED_OUT).onlyIf(result == null)
                    classifier.threw(ticket, error, began, known, policy, retried++)
                }
            }
            last = failed
            if (failed.step.kind != RETRY) break
            wait(failed.step.nanos)
            if (hasExpired()) break
        }
    } catch (thrown: Throwable) {
        last?.discardUnless(null)
        throw thrown
    }
    return last
}

/** What the caller gets for an [outcome] of [runAttempts]. */
@Suppress("UNCHECKED_CAST")
internal inline fun <T> deliver(outcome: Any?, fallback: (Throwable) -> T): T =
    if (outcome is Failed) outcome.fallBack(fallback) else outcome as T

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

internal suspend inline fun <T> attempt(
    timeout: Duration?,
    noinline block: suspend () -> T,
): Result<T>? = if (timeout == null) runCatching { block() } else attemptWithin(timeout, block)

/** Drops a result that came after its time, unless it is a fatal error. */
internal fun <T> Result<T>.tooLate(): Result<T>? {
    closeResponse(getOrNull())
    return takeIf { exceptionOrNull()?.isFatal() == true }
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
            result = runCatching { block() }.let { if (isActive) it else it.tooLate() }
        }
    } catch (cancellation: Throwable) {
        return Result.failure(cancellation)
    }
    return result
}
