package caudao.internal

import caudao.Breaker
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.isActive
import kotlinx.coroutines.withTimeoutOrNull
import java.util.concurrent.CancellationException
import kotlin.time.Duration

/**
 * As [runAttempts], under one timer for all attempts and waits. A coroutine's clock cannot be read,
 * so a timer for each attempt would miss the time that `runTest` skips.
 */
internal suspend fun Breaker.runAttemptsWithin(
    deadline: Duration,
    policy: Policy,
    block: suspend () -> Any?,
): Any? {
    val caller = currentCoroutineContext()
    // It leaves by this variable, since an expired timer drops what its block returns.
    var outcome: Result<Any?>? = null
    try {
        withTimeoutOrNull(deadline) {
            val hasExpired = { !isActive && caller.isActive }
            outcome = runCatching {
                runAttempts(
                    policy,
                    wait = { nanos ->
                        runCatching { delayBeforeRetry(nanos) }
                            .onFailure { if (!hasExpired()) throw it }
                    },
                    hasExpired,
                ) {
                    val result = attempt(policy.timeout, block)
                    if (hasExpired()) result?.tooLate() else result
                }
            }
        }
    } catch (cancellation: CancellationException) {
        if (outcome == null) throw cancellation
    }
    return outcome!!.getOrThrow()
}
