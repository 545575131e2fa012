package caudao.grpc

import caudao.Breaker
import caudao.RejectedException
import caudao.internal.Timers
import caudao.internal.TrackedCall
import caudao.internal.isCancellation
import caudao.internal.isDeadline
import io.grpc.ClientCall
import io.grpc.Context
import io.grpc.ForwardingClientCall
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener
import io.grpc.Metadata
import io.grpc.Status
import java.util.concurrent.Executor

/** A call that is admitted when it starts, and is counted when it closes or is cancelled. */
internal class GuardedCall<Request, Reply>(
    private val breaker: Breaker,
    private var call: ClientCall<Request, Reply>,
    private val isStreamed: Boolean,
    private val executor: Executor?,
) : ForwardingClientCall<Request, Reply>() {
    private val context = Context.current()

    @Volatile
    private var tracked: TrackedCall? = null

    override fun delegate() = call

    override fun start(listener: Listener<Reply>, headers: Metadata) {
        val tracked = try {
            TrackedCall.request(breaker).also { tracked = it }
        } catch (rejection: RejectedException) {
            return reject(listener, rejection)
        }
        try {
            call.start(Watcher(listener, tracked), headers)
        } catch (error: Throwable) {
            tracked.threw(error, isCallersMistake = true)
            throw error
        }
    }

    override fun cancel(message: String?, cause: Throwable?) {
        val hasNoReason = cause == null || cause.isCancellation() || cause is InterruptedException
        when {
            cause?.isDeadline() == true -> tracked?.threw(cause)
            hasNoReason || tracked?.hasAnswered == true -> tracked?.cancelled()
            // The source of its requests has failed.
            else -> tracked?.threw(cause!!, isCallersMistake = true)
        }
        call.cancel(message, cause)
    }

    /** Never on the caller's stack, which a listener that calls again at once would overflow. */
    private fun reject(listener: Listener<Reply>, rejection: RejectedException) {
        call = NeverStarted()
        val status = Status.UNAVAILABLE.withDescription(rejection.message).withCause(rejection)
        val close = Runnable { listener.onClose(status, Metadata()) }
        (executor ?: Timers.workers).execute(context.wrap(close))
    }

    private inner class Watcher(listener: Listener<Reply>, private val tracked: TrackedCall) :
        SimpleForwardingClientCallListener<Reply>(listener) {
        // A server may send a unary call's headers before it has done any of the work.
        override fun onHeaders(headers: Metadata) {
            if (isStreamed) tracked.answered()
            super.onHeaders(headers)
        }

        override fun onClose(status: Status, trailers: Metadata) {
            when {
                status.isOk -> tracked.succeeded()
                status.code == Status.Code.CANCELLED && context.isCancelled -> tracked.cancelled()
                else -> tracked.threw(status.asRuntimeException(trailers))
            }
            super.onClose(status, trailers)
        }
    }
}

/** Stubs go on sending after `start`, which gRPC's own call refuses unless it has started. */
private class NeverStarted<Request, Reply> : ClientCall<Request, Reply>() {
    override fun start(listener: Listener<Reply>, headers: Metadata) = error("already started")

    override fun isReady() = false

    override fun request(count: Int) = Unit

    override fun sendMessage(message: Request) = Unit

    override fun halfClose() = Unit

    override fun cancel(message: String?, cause: Throwable?) = Unit
}
