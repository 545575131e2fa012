package caudao.internal

import caudao.Breaker
import caudao.FailedResultException
import caudao.Permit

/**
 * An admitted call whose end an integration reports, to be judged as the breaker judges any other.
 * Only the first report counts. It is public for the Spring Boot starter, and is not for users.
 */
public class TrackedCall private constructor(breaker: Breaker, private val permit: Permit) {
    private val classifier = breaker.classifier

    // A thread that sees this late has its cancellation ignored, which does no harm.
    internal var hasAnswered = false
        private set

    @Volatile
    private var failed: Failed? = null

    /** The service has begun to answer. */
    public fun answered() {
        if (hasAnswered) return
        hasAnswered = true
        permit.answered()
    }

    /** It has ended well, with no result to judge. */
    public fun succeeded(): Unit = permit.success()

    /** Gives the error for a fallback, or null if [result] stands. */
    public fun returned(result: Any?): Throwable? {
        var outcome: Any? = null
        permit.report {
            outcome = classifier.returnedValue(it, result, permit.began, NO_RETRIES, 0)
        }
        return (outcome as? Failed)?.error
    }

    /** Judges an HTTP [response] by its head. True if the call goes on to the end of its body. */
    public fun responded(response: Any, status: Int, retryAfter: String?): Boolean {
        var flags = Tables.statusFlags(status) { Tables.hint(retryAfter) } and FOUND_ANSWER.inv()
        if (flags != FOUND_FAILURE) flags = flags or classifier.resultFlags(response)
        if (flags == 0) return true.also { answered() }
        val error = FailedResultException(response, status)
        permit.report { classifier.engine.finish(it, flags, error, Tables.hint(retryAfter)) }
        return false
    }

    /** True if a fallback may stand in for [error]. */
    @JvmOverloads
    public fun threw(error: Throwable, isCallersMistake: Boolean = false): Boolean {
        val known =
            CALLERS_MISTAKE.onlyIf(isCallersMistake) or CANCELLED.onlyIf(error.isCancellation())
        var outcome: Failed? = null
        permit.report { outcome = classifier.threw(it, error, permit.began, known) }
        failed = outcome ?: return false
        return outcome.step.fallsBack
    }

    /** A fallback has stood in for the error that it [threw]. */
    public fun fellBack(): Unit = failed?.hidden() ?: Unit

    /** The caller has stopped it: a success once answered, and otherwise judged by the wait. */
    public fun cancelled(): Unit = if (hasAnswered) {
        permit.close()
    } else {
        permit.report {
            classifier.cancelled(it, permit.began)
        }
    }

    /** Each of these throws the breaker's rejection. */
    public companion object {
        /** For a request, which is always timed, and ends if it is collected unreported. */
        @JvmStatic
        public fun request(breaker: Breaker): TrackedCall = TrackedCall(breaker, breaker.acquire())

        /** For a subscription, which is timed only as a plain call is. */
        @JvmStatic
        public fun subscription(breaker: Breaker): TrackedCall = with(breaker) {
            val ticket = engine.admit()
            if (ticket.isRejected) throw engine.rejection(ticket)!!
            engine.finishLaterOnOverflow(ticket) {
                val permit =
                    Permit(engine, ticket, ticket and HOLDS_SLOT != 0L, classifier.begin(ticket))
                TrackedCall(breaker, permit)
            }
        }
    }
}
