package caudao.internal

import caudao.CallTimeoutException
import caudao.Permit
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletionException
import java.util.concurrent.CompletionStage
import java.util.concurrent.Future
import java.util.function.Function
import java.util.function.Supplier

/** [runAttempts] for work that gives a future. It is itself the future that the caller gets. */
internal class AsyncCall<T>(
    private val classifier: Classifier,
    private val policy: Policy,
    private val work: Supplier<out CompletionStage<out T>>,
    private val fallback: Function<Throwable, out T>?,
    private val fallbackGivesStage: Boolean = false,
) : CompletableFuture<T>() {
    private val engine = classifier.engine

    @Volatile
    private var current: Attempt? = null

    /** The response in [last] stays open until a retry is admitted: the caller gets it if none is. */
    fun attempt(retried: Int = 0, last: Failed? = null) {
        if (isDone) return last?.discardUnless(null) ?: Unit
        if (last != null && policy.timeLeft?.isPositive() == false) return end(last)
        val ticket = engine.admit()
        if (ticket.isRejected) return end(last ?: classifier.rejected(ticket))
        engine.finishLaterOnOverflow(ticket) {
            last?.discardUnless(null)
            Attempt(ticket, retried)
        }.run(work)
    }

    fun goOn(begun: Unfinished) = with(begun) {
        @Suppress("UNCHECKED_CAST")
        engine.finishLaterOnOverflow(ticket) { Attempt(ticket, retried) }
            .run(work = { stage as CompletionStage<T> })
    }

    // Whoever else completes this future has given up on the call.

    override fun cancel(mayInterrupt: Boolean) = super.cancel(mayInterrupt).also(::giveUp)

    override fun complete(value: T) = super.complete(value).also(::giveUp)

    override fun completeExceptionally(error: Throwable) =
        super.completeExceptionally(error).also(::giveUp)

    private fun giveUp(wasPending: Boolean) {
        if (wasPending) current?.giveUp()
    }

    private fun end(outcome: Any?) {
        try {
            val value = deliver(outcome) { (fallback ?: throw it).apply(it) }
            if (fallbackGivesStage && outcome is Failed && value is CompletionStage<*>) {
                @Suppress("UNCHECKED_CAST")
                (value as CompletionStage<T>).whenComplete(::settle)
            } else {
                settle(value, null)
            }
        } catch (error: Throwable) {
            settle(null, error)
        }
    }

    private fun settle(value: T?, error: Throwable?) {
        if (error != null) {
            super.completeExceptionally(error)
        } else if (!super.complete(value)) {
            closeResponse(value)
        }
    }

    /** Its stage, its timer and the caller race to end it, and the permit picks the winner. */
    private inner class Attempt(ticket: Long, private val retried: Int) {
        private val permit = Permit(engine, ticket, ticket and HOLDS_SLOT != 0L)

        @Volatile
        private var timer: Future<*>? = null

        @Volatile
        private var stage: CompletionStage<out T>? = null

        @Volatile
        private var isStopped = false

        fun run(work: Supplier<out CompletionStage<out T>>) {
            current = this
            if (isDone) return permit.close()
            val timeout = policy.timeout
            val timeLeft = policy.timeLeft?.takeIf { timeout == null || it < timeout }
            timer = (timeLeft ?: timeout)?.let {
                Timers.after(it.inWholeNanoseconds) { timedOut(isDeadline = timeLeft != null) }
            }
            try {
                val stage = work.get().also { stage = it }
                val wasDone = stage.isDone()
                stage.whenComplete { value, error -> completed(value, error, wasDone) }
            } catch (error: Throwable) {
                completed(null, error, wasDone = true)
            }
            if (isStopped) stop()
        }

        fun giveUp() {
            if (isTimerThread()) permit.report { engine.finish(it, DEADLINE_PASSED) }
            permit.cancelled()
            stop()
        }

        private fun completed(value: T?, thrown: Throwable?, wasDone: Boolean) {
            timer?.cancel(false)
            val error = (thrown as? CompletionException)?.cause ?: thrown
            val wasInTime = finish { ticket ->
                when {
                    error != null -> failed(ticket, error, CANCELLED.onlyIf(error.isCancellation()))
                    !wasDone && isTimerThread() ->
                        value.also { engine.finish(ticket, DEADLINE_PASSED) }
                    else -> classifier.returnedValue(ticket, value, permit.began, policy, retried)
                }
            }
            if (!wasInTime) closeResponse(value)
        }

        private fun timedOut(isDeadline: Boolean) = finish { ticket ->
            val error = CallTimeoutException(if (isDeadline) policy.deadline else policy.timeout)
            failed(ticket, error, if (isDeadline) OUT_OF_TIME else TIMED_OUT).also { stop() }
        }

        private fun failed(ticket: Long, error: Throwable, known: Int) =
            classifier.threw(ticket, error, permit.began, known, policy, retried)

        /** Takes the step that [report] gives, unless the attempt has already ended. */
        private inline fun finish(report: (ticket: Long) -> Any?): Boolean {
            var outcome: Result<Any?>? = null
            permit.report { outcome = Result.success(report(it)) }
            val next = (outcome ?: return false).getOrNull()
            if (next is Failed && next.step.kind == RETRY) {
                Timers.after(next.step.nanos) { attempt(retried + 1, next) }
            } else {
                end(next)
            }
            return true
        }

        private fun stop() {
            isStopped = true
            timer?.cancel(false)
            orElse(false) { (stage as? Future<*>)?.cancel(true) }
        }
    }
}
