package caudao.internal

import kotlinx.coroutines.TimeoutCancellationException
import java.io.IOException
import java.util.concurrent.CancellationException
import java.util.concurrent.CompletionException
import java.util.concurrent.ExecutionException

/** Looks at a user's object. Whatever that throws must change nothing for the caller. */
internal inline fun <T> orElse(none: T, look: () -> T): T = try {
    look()
} catch (_: Throwable) {
    none
}

/** Visits this error, and then its causes. */
internal inline fun Throwable.forEachCause(visit: (Throwable) -> Unit) {
    var error = this
    repeat(MOST_CAUSES) {
        visit(error)
        error = orElse(null) { error.cause } ?: return
    }
}

internal inline fun <reified E : Throwable> Throwable.findCause(
    matches: (E) -> Boolean = { true },
): E? {
    forEachCause { if (it is E && matches(it)) return it }
    return null
}

/** The flags of how a call that threw this was stopped, if it was. They come before any filter. */
internal fun Throwable.ending(isUnexplained: Boolean): Int = THREW or
    DEADLINE_PASSED.onlyIf(isDeadline()) or
    (if (isUnexplained) CANCELLED else INTERRUPTED).onlyIf(isCancellation() || isInterrupt()) or
    INTERRUPTED.onlyIf(isFatal())

/** Whether a coroutine's deadline cancelled the call. */
internal fun Throwable.isDeadline(): Boolean =
    this is CancellationException && findCause<TimeoutCancellationException>() != null

/** Whether anything else did. */
internal fun Throwable.isCancellation(): Boolean = this is CancellationException && !isDeadline()

/** Clients wrap an interrupt, or report it as an [IOException], and leave the thread's flag set. */
internal fun Throwable.isInterrupt(): Boolean = when {
    this is InterruptedException -> true
    !Thread.currentThread().isInterrupted -> false
    else -> findCause<Exception> { it is IOException || it is InterruptedException } != null
}

/** Whether this JVM is in trouble. Any cause but a future's may be the service's own error. */
internal fun Throwable.isFatal(): Boolean = when (this) {
    is ExecutionException, is CompletionException -> orElse(null) { cause } is VirtualMachineError
    else -> this is VirtualMachineError
}

/** Its class without the package. A future's wrapper says nothing, so that is looked through. */
internal fun Throwable.typeName(): String {
    val isWrapper = this is ExecutionException || this is CompletionException
    val error = orElse(null) { if (isWrapper) cause else null } ?: this
    return error.javaClass.name.substringAfterLast('.')
}
