package caudao.internal

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.isActive
import kotlinx.coroutines.job
import kotlinx.coroutines.withTimeoutOrNull
import kotlin.coroutines.ContinuationInterceptor
import kotlin.time.Duration

/** Runs attempts under a timeout of one length. */
internal class Timeout(val length: Duration) {
    /** Each thread keeps to one, so that threads seldom wait for each other. */
    private val queues = Array(THREAD_SLOTS) { Alarms(length) }

    /**
     * Null if the time ran out, whatever the block then made of its cancellation, short of a fatal
     * error. The block's error leaves as a value, because the coroutine library may replace a thrown
     * one with a copy.
     */
    suspend fun <T> run(block: suspend () -> T): Result<T>? {
        var result: Result<T>? = null
        var alarm: Alarms.Alarm? = null
        val alarms = queues[threadSlot()]
            .takeIf { keepsRealTime(currentCoroutineContext()[ContinuationInterceptor]) }
        val attempt: suspend CoroutineScope.() -> Unit = {
            alarm = alarms?.start(coroutineContext.job)
            result = runCatching { block() }
                .takeIf { isActive || it.exceptionOrNull()?.isFatal() == true }
        }
        try {
            if (alarms == null) withTimeoutOrNull(length, attempt) else coroutineScope(attempt)
        } catch (cancellation: Throwable) {
            val isOwn = alarm?.cameFirst == true && cancellation is CancellationException
            if (!isOwn) return Result.failure(cancellation)
        } finally {
            alarm?.stop()
        }
        return result
    }
}

/** Any other dispatcher may have a clock of its own, as a test's does. */
private fun keepsRealTime(dispatcher: ContinuationInterceptor?): Boolean = dispatcher == null ||
    dispatcher === Dispatchers.Default ||
    dispatcher === Dispatchers.IO ||
    dispatcher === Dispatchers.Unconfined
