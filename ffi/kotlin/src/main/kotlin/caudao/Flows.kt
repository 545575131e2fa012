@file:JvmName("Flows")

package caudao

import caudao.internal.ABANDONED
import caudao.internal.Failed
import caudao.internal.isCancellation
import caudao.internal.isInterrupt
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.coroutines.flow.flow

/**
 * Makes each collection of this flow one call through [breaker]. Its first item shows that the
 * service answers. Ending, or being left after an item, is a success; what the collector throws is
 * never held against the service.
 *
 * [fallback] runs for a rejection, or for a failure before the first item.
 */
public fun <T> Flow<T>.guardedBy(
    breaker: Breaker,
    fallback: (suspend FlowCollector<T>.(Throwable) -> Unit)? = null,
): Flow<T> = flow {
    val engine = breaker.engine
    val fallBack = fallback ?: { throw it }
    var ticket = engine.admit()
    engine.rejection(ticket)?.let { return@flow fallBack(it) }
    var answered = false
    var emitting = false
    try {
        collect { item ->
            if (!answered) ticket = engine.dispatchAfter { engine.answered(ticket = ticket) }
            answered = true
            emitting = true
            emit(item)
            emitting = false
        }
    } catch (error: Throwable) {
        val failed = engine.finishLaterOnOverflow(ticket) {
            // Behind a buffer, cancellation is how a collector stops.
            val stopped = emitting || error.isCancellation() || error.isInterrupt()
            if (stopped) {
                Failed(engine.finish(ticket, ABANDONED), error)
            } else {
                breaker.classifier.threw(ticket, error)
            }
        }
        return@flow failed.fallBack { fallBack(it) }
    }
    engine.finishLaterOnOverflow(ticket) { engine.succeed(ticket) }
}
