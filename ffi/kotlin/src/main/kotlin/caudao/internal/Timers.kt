package caudao.internal

import java.util.concurrent.Executor
import java.util.concurrent.Executors
import java.util.concurrent.Future
import java.util.concurrent.ScheduledThreadPoolExecutor
import java.util.concurrent.ThreadFactory
import java.util.concurrent.TimeUnit

/** Runs what cannot run on a caller's thread. Its own threads end after a minute without work. */
internal object Timers {
    private val daemons = ThreadFactory { Thread(it, "caudao-timer").apply { isDaemon = true } }

    private val clock = ScheduledThreadPoolExecutor(1, daemons).apply {
        removeOnCancelPolicy = true
        setKeepAliveTime(1, TimeUnit.MINUTES)
        allowCoreThreadTimeOut(true)
    }

    // A task runs the user's code, which may block. The common pool would not do: in an outage it
    // is full of the very calls that must time out.
    val workers: Executor = Executors.newCachedThreadPool(daemons)

    fun after(nanos: Long, task: Runnable): Future<*> =
        clock.schedule({ workers.execute(task) }, nanos, TimeUnit.NANOSECONDS)
}
