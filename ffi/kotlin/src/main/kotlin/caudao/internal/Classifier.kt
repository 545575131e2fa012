package caudao.internal

import caudao.FailedResultException
import caudao.ffi.hiddenErrorLine
import java.util.concurrent.CompletionStage
import java.util.logging.Level
import kotlin.time.Duration

/** The options that are the user's functions. They live here, not in the core. */
internal val HOOKS = FILTERS.map { it.first } + "failureOnResult" + "retryAfter"

/** In place of the moment at which a call began, if it was not timed. */
internal const val UNTIMED = -1L

/** Gathers everything that is true of how a call ended, for the engine to rank. */
@PublishedApi
@Suppress("UNCHECKED_CAST")
internal class Classifier(val engine: Engine, given: Given) {
    @Volatile
    var hooks: Given = given.filterKeys { it in HOOKS }
        private set
    private val lazyResults = LazyResults()

    // A thread that sees one of these late only times a few more calls or fewer.
    private var timesOnlySamples = false
    private var hasBeenInterrupted = false

    /** Asking the core about each hidden error would cost more than the rest of the call. */
    private var lastHiddenType: String? = null

    fun replaceHooks(given: Given) {
        hooks = given.filterKeys { it in HOOKS }
        // The rule may have changed too.
        timesOnlySamples = false
    }

    fun renew() {
        timesOnlySamples = false
        hasBeenInterrupted = false
        lastHiddenType = null
    }

    /**
     * The moment at which a call begins. An interrupt may be an executor's timeout, so it is judged
     * by how long the call had waited. Timing a call adds half to its cost. So where the core finds
     * hangs by itself, only its samples are timed, until an interrupt shows that more must be.
     */
    fun begin(ticket: Long): Long {
        if (ticket and IS_SAMPLED != 0L) {
            timesOnlySamples = engine.seesHangs() && !hasBeenInterrupted
        } else if (timesOnlySamples) {
            return UNTIMED
        }
        return engine.stamp()
    }

    private fun timeEveryCall() {
        hasBeenInterrupted = true
        timesOnlySamples = false
    }

    /**
     * Gives the value for the caller, or a [Failed] if [policy] has a step to take. With no policy
     * there is neither a retry nor a fallback.
     */
    fun returned(ticket: Long, result: Any?, began: Long, policy: Policy?, retried: Int): Any? {
        val lazy = lazyResults.kindOf(result)
            ?: return returnedValue(ticket, result, began, policy, retried)
        if (policy?.followsFutures == true &&
            (result as? CompletionStage<*>)?.allowsStandIn() == true
        ) {
            return Unfinished(result, ticket, retried)
        }
        return lazy.follow(result!!, this, ticket, isPlainCall = policy == null)
    }

    fun returnedValue(
        ticket: Long,
        result: Any?,
        began: Long,
        policy: Policy?,
        retried: Int,
    ): Any? {
        val throttlings = Throttling.count
        val flags = resultFlags(result, throttlings)
        val error = (result as? Result<*>)?.exceptionOrNull()
        val failed = when {
            flags != 0 -> {
                val hint = Throttling.foundSince(throttlings)?.hint
                    ?: error?.let { hint(it, Findings(it)) }
                    ?: responseHint(result)
                val cause = error ?: FailedResultException(result)
                Failed(engine.finish(ticket, flags, cause, hint, 0, policy, retried), cause)
            }
            error != null -> threw(ticket, error, began, policy = policy, retried = retried)
            else -> return result.also { engine.succeed(ticket) }
        }
        return if (policy == null || failed.isDelivered) result else failed.withResult(result)
    }

    /** What `failureOnResult` says. */
    fun resultFlags(result: Any?, throttlings: Long = Throttling.count): Int {
        val flags = ask("failureOnResult", result, MATCHED_FAILURE_ON_RESULT, 0)
        val isThrottled =
            flags == MATCHED_FAILURE_ON_RESULT && Throttling.foundSince(throttlings) != null
        return if (isThrottled) FOUND_THROTTLED else flags
    }

    /** For a call that its caller stopped without an error, as by cancelling a subscription. */
    fun cancelled(ticket: Long, began: Long) {
        timeEveryCall()
        if (began == UNTIMED) {
            engine.finish(ticket, INTERRUPTED)
        } else {
            engine.finish(ticket, CANCELLED, waited = engine.since(stamp = began))
        }
    }

    fun rejected(ticket: Long): Failed? = engine.rejection(ticket)?.let { Failed(FALL_BACK, it) }

    fun caught(ticket: Long, error: Throwable, began: Long): Failed = threw(ticket, error, began)

    /** Its result has the step that [policy] takes next. [known] is what the caller alone can see. */
    fun threw(
        ticket: Long,
        error: Throwable,
        began: Long = UNTIMED,
        known: Int = 0,
        policy: Policy? = null,
        retried: Int = 0,
    ): Failed {
        val isInterrupt = error.isInterrupt()
        if (isInterrupt) timeEveryCall()
        // A coroutine is cancelled on purpose, but neither a future nor a thread says why it was.
        val isUnexplained = began != UNTIMED && (isInterrupt || known and CANCELLED != 0)
        var flags = known or error.ending(isUnexplained)
        // There may be no stack or memory left to look with.
        if (error.isFatal()) {
            return Failed(engine.finish(ticket, flags, error, 0, 0, policy, retried), error)
        }
        val waited = if (isUnexplained || known == OUT_OF_TIME) engine.since(stamp = began) else 0
        val found = Findings(error)
        found.rejection?.let {
            flags = flags or REJECTED_INSIDE or REJECTED_BY_SELF.onlyIf(it.breakerId == engine.id)
        }
        if (flags and SKIPS_FILTERS == 0 && hooks.isNotEmpty()) flags = flags or filter(error)
        var hint = NO_HINT
        if (flags and SKIPS_HINT == 0) {
            flags = flags or found.flags
            hint = hint(error, found)
        }
        val step = engine.finish(ticket, flags, error, hint, waited, policy, retried)
        return Failed(step, error, onHidden = hiddenErrorLogger(flags, error))
    }

    private fun hiddenErrorLogger(flags: Int, error: Throwable): (() -> Unit)? =
        if (flags and RECOGNISED != 0) null else fun() = orElse(Unit) { logHidden(flags, error) }

    private fun logHidden(flags: Int, error: Throwable) {
        val type = error.typeName()
        if (type == lastHiddenType) return
        lastHiddenType = type
        hiddenErrorLine(engine.name, flags.toUInt(), type)?.let { log(Level.WARNING, it) }
    }

    private fun filter(error: Throwable): Int =
        FILTERS.firstNotNullOfOrNull { (name, match, miss) ->
            ask(name, error, match, miss).takeIf { it != 0 }
        } ?: 0

    private fun ask(name: String, value: Any?, match: Int, miss: Int): Int {
        val predicate = (hooks[name] ?: return 0) as (Any?) -> Boolean
        return logIfThrown(name, engine.name) { if (predicate(value)) match else miss }
            ?: PREDICATE_THREW
    }

    private fun hint(error: Throwable, found: Findings): Long {
        val retryAfter = (hooks["retryAfter"] ?: return found.hint) as (Throwable) -> Duration?
        // The failure is no less real for want of a hint.
        return logIfThrown("retryAfter", engine.name) { hintNanos(retryAfter(error)) } ?: 0
    }
}

internal fun Int.onlyIf(holds: Boolean): Int = if (holds) this else 0
