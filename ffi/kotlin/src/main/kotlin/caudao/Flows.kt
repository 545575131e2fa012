@file:JvmName("Flows")

package caudao

import caudao.ffi.NativeEnding
import caudao.internal.NO_HINT
import caudao.internal.fallsBack
import caudao.internal.isWithdrawal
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
): Flow<T> = object : Flow<T> {
    // Not the `flow` builder, whose checks on each item the upstream flow has already made.
    override suspend fun collect(collector: FlowCollector<T>) {
        val error = this@guardedBy.collectThrough(breaker, collector) ?: return
        flow { (fallback ?: throw error)(error) }.collect(collector)
    }
}

/** Gives the error that a fallback may stand in for, if there is one. */
private suspend fun <T> Flow<T>.collectThrough(
    breaker: Breaker,
    downstream: FlowCollector<T>,
): Throwable? {
    val engine = breaker.engine
    var ticket = breaker.admit()
    if (ticket < 0) return engine.rejection(ticket)
    var answered = false
    var emitting = false
    try {
        collect { item ->
            if (!answered) {
                answered = true
                ticket = engine.heed(engine.answered(ticket))
            }
            emitting = true
            downstream.emit(item)
            emitting = false
        }
    } catch (error: Throwable) {
        val step = breaker.lostTickets.addOnOverflow(ticket) {
            // Behind a buffer, cancellation is how a collector leaves.
            if (emitting || error.isWithdrawal()) {
                engine.finish(ticket, NativeEnding.ABANDONED, NO_HINT)
            } else {
                breaker.judge.raised(ticket, error)
            }
        }
        return if (step.fallsBack) error else throw error
    }
    breaker.lostTickets.addOnOverflow(ticket) { engine.succeed(ticket) }
    return null
}
