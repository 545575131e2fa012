package caudao.internal

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.delay
import kotlinx.coroutines.isActive
import kotlinx.coroutines.job
import kotlinx.coroutines.launch
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import kotlin.coroutines.ContinuationInterceptor
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds
import kotlin.time.Duration.Companion.seconds

/** So that the timer of a length that is no longer used soon ends. */
private val LONGEST_SLEEP = 1.seconds

/**
 * Timeouts of one length. Setting a timer wakes the coroutine library's timer thread, which costs
 * as much as forty healthy calls, so they share one.
 */
internal class Timeout(val length: Duration) {
    private class Alarm(val job: Job, val deadline: Long) {
        /** Whether the time ran out before anything else cancelled the job. */
        @Volatile
        var cameFirst = false

        // An object's first identity hash is slow.
        override fun hashCode(): Int = deadline.toInt()

        override fun equals(other: Any?): Boolean = this === other
    }

    /** In the order of starting, which is also that of the deadlines. Its lock guards [hasTimer]. */
    private val alarms = LinkedHashSet<Alarm>()
    private var hasTimer = false

    /**
     * Null if the time ran out, whatever the block then made of its cancellation. The block's error
     * leaves as a value, because the coroutine library may replace a thrown one with a copy.
     */
    suspend fun <T> run(block: suspend () -> T): Result<T>? {
        var result: Result<T>? = null
        var alarm: Alarm? = null
        val isShared = keepsRealTime(currentCoroutineContext()[ContinuationInterceptor])
        val attempt: suspend CoroutineScope.() -> Unit = {
            if (isShared) alarm = start(coroutineContext.job)
            result = runCatching { block() }.takeIf { isActive }
        }
        try {
            if (isShared) coroutineScope(attempt) else withTimeoutOrNull(length, attempt)
        } catch (cancellation: Throwable) {
            val isOwn = alarm?.cameFirst == true && cancellation is CancellationException
            if (!isOwn) return Result.failure(cancellation)
        } finally {
            alarm?.let { synchronized(alarms) { alarms.remove(it) } }
        }
        return result
    }

    private fun start(job: Job): Alarm {
        val alarm: Alarm
        val hadTimer: Boolean
        synchronized(alarms) {
            alarm = Alarm(job, System.nanoTime() + length.inWholeNanoseconds)
            alarms.add(alarm)
            hadTimer = hasTimer
            hasTimer = true
        }
        if (!hadTimer) onTimerThread { keepTime() }.invokeOnCompletion(::timerEnded)
        return alarm
    }

    private suspend fun keepTime() {
        var wait = length
        while (true) {
            delay(minOf(wait, LONGEST_SLEEP))
            val first = synchronized(alarms) {
                hasTimer = alarms.isNotEmpty()
                val first = alarms.firstOrNull() ?: return
                wait = (first.deadline - System.nanoTime()).nanoseconds
                first.takeUnless { wait.isPositive() }?.also(alarms::remove)
            }
            first?.ring()
        }
    }

    /** After an error, such as a lack of threads, the next call starts another. */
    private fun timerEnded(error: Throwable?) {
        if (error != null) synchronized(alarms) { hasTimer = false }
    }

    /**
     * Cancelling may run the caller's own code, for any length of time. So it is left to a timer of
     * its own, which also makes the error that `withTimeout` cancels with.
     */
    private fun Alarm.ring() = onTimerThread {
        try {
            withTimeout(1) { awaitCancellation() }
        } catch (deadline: TimeoutCancellationException) {
            cameFirst = job.isActive
            job.cancel(deadline)
        }
    }
}

/** [work] begins at once, and is resumed however busy the dispatchers are. */
private fun onTimerThread(work: suspend CoroutineScope.() -> Unit): Job =
    CoroutineScope(Dispatchers.Unconfined).launch(start = CoroutineStart.UNDISPATCHED, block = work)

/** Any other dispatcher may have a clock of its own, as a test's does. */
private fun keepsRealTime(dispatcher: ContinuationInterceptor?): Boolean = dispatcher == null ||
    dispatcher === Dispatchers.Default ||
    dispatcher === Dispatchers.IO ||
    dispatcher === Dispatchers.Unconfined
