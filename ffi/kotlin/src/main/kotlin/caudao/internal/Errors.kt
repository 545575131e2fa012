package caudao.internal

import kotlinx.coroutines.TimeoutCancellationException
import java.io.IOException
import java.util.concurrent.CancellationException
import java.util.concurrent.CompletionException
import java.util.concurrent.ExecutionException

internal inline fun <reified E : Throwable> Throwable.findCause(
    matches: (E) -> Boolean = { true },
): E? {
    var error = this
    repeat(MOST_CAUSES) {
        if (error is E && matches(error)) return error
        error = error.cause ?: return null
    }
    return null
}

/** Whether a coroutine's deadline cancelled the call. */
internal fun Throwable.isDeadline(): Boolean =
    this is CancellationException && findCause<TimeoutCancellationException>() != null

/** Whether anything else did. */
internal fun Throwable.isCancellation(): Boolean = this is CancellationException && !isDeadline()

/** Channels and OkHttp report an interrupt as an [IOException], and leave the thread's flag set. */
internal fun Throwable.isInterrupt(): Boolean =
    this is InterruptedException || (this is IOException && Thread.currentThread().isInterrupted)

/** Whether this JVM is in trouble. Any cause but a future's may be the service's own error. */
internal fun Throwable.isFatal(): Boolean = when (this) {
    is ExecutionException, is CompletionException -> cause is VirtualMachineError
    else -> this is VirtualMachineError
}
