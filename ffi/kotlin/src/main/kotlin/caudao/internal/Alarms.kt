package caudao.internal

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.TimeoutCancellationException
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.withTimeout
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds
import kotlin.time.Duration.Companion.seconds

/** So that the timer of a length that is no longer used soon ends. */
private val LONGEST_SLEEP = 1.seconds

/**
 * Cancels jobs that outlast [length]. Setting a timer wakes the coroutine library's timer thread,
 * which costs as much as thirty healthy calls, so they share one.
 */
internal class Alarms(private val length: Duration) {
    /** In the order of starting, which is also that of the deadlines. Its lock guards [hasTimer]. */
    private val waiting = LinkedHashSet<Alarm>()
    private var hasTimer = false

    inner class Alarm(private val job: Job) {
        val deadline = System.nanoTime() + length.inWholeNanoseconds

        /** Whether the time ran out before anything else cancelled the job. */
        @Volatile
        var cameFirst = false
            private set

        fun stop() {
            synchronized(waiting) { waiting.remove(this) }
        }

        /**
         * Cancelling may run the caller's own code, for any length of time. So it is left to a
         * timer of its own, which also makes the error that `withTimeout` cancels with.
         */
        fun ring() = onTimerThread {
            try {
                withTimeout(1) { awaitCancellation() }
            } catch (error: TimeoutCancellationException) {
                cameFirst = job.isActive
                job.cancel(error)
            }
        }

        // An object's first identity hash is slow.
        override fun hashCode(): Int = deadline.toInt()

        override fun equals(other: Any?): Boolean = this === other
    }

    fun start(job: Job): Alarm {
        val alarm: Alarm
        val hadTimer: Boolean
        synchronized(waiting) {
            alarm = Alarm(job).also(waiting::add)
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
            val due = synchronized(waiting) {
                hasTimer = waiting.isNotEmpty()
                val first = waiting.firstOrNull() ?: return
                wait = (first.deadline - System.nanoTime()).nanoseconds
                first.takeUnless { wait.isPositive() }?.also(waiting::remove)
            }
            due?.ring()
        }
    }

    /** After an error, such as a lack of threads, the next call starts another. */
    private fun timerEnded(error: Throwable?) {
        if (error != null) synchronized(waiting) { hasTimer = false }
    }
}

/** [work] begins at once, and is resumed however busy the dispatchers are. */
private fun onTimerThread(work: suspend CoroutineScope.() -> Unit): Job =
    CoroutineScope(Dispatchers.Unconfined).launch(start = CoroutineStart.UNDISPATCHED, block = work)
