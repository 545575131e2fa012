package caudao.internal

import caudao.Permit
import caudao.RejectedException
import java.util.concurrent.CompletionException
import java.util.concurrent.CompletionStage
import kotlin.time.Duration

/** The options that are the user's functions. They live here, not in the core. */
internal val HOOKS = FILTERS.map { it.first } + "failureOnResult" + "retryAfter"

/** Gathers everything that is true of how a call ended, for the engine to rank. */
@PublishedApi
@Suppress("UNCHECKED_CAST")
internal class Classifier(private val engine: Engine, given: Given) {
    @Volatile
    private var hooks: Given = given.filterKeys { it in HOOKS }
    private val lazyResults = LazyResults()

    fun reconfigure(given: Given) {
        hooks = hooks + given.filterKeys { it in HOOKS }
    }

    fun returned(ticket: Long, result: Any?, followsFutures: Boolean, retried: Int) {
        val advice = lazyResults.adviceFor(result) ?: return returnedValue(ticket, result, retried)
        if (followsFutures && result is CompletionStage<*>) return follow(ticket, result)
        engine.finish(ticket, CALLERS_MISTAKE)
        val type = result?.javaClass?.name
        throw IllegalArgumentException("a breaker cannot see how a $type ends: $advice")
    }

    /** For the inlined call, which cannot read a step. */
    fun fallsBackAfter(ticket: Long, error: Throwable): Boolean = threw(ticket, error).fallsBack

    /** Answers with the step that [policy] takes next. [known] is what the caller alone can see. */
    fun threw(
        ticket: Long,
        error: Throwable,
        known: Int = 0,
        waited: Long = 0,
        policy: Policy? = null,
        retried: Int = 0,
    ): Long {
        val rejection = error.findCause<RejectedException>()
        // A coroutine is cancelled on purpose, but a future does not say why it was.
        val isOnPurpose = error.isCancellation() && known and CANCELLED == 0
        var flags = known or THREW or
            DEADLINE_PASSED.onlyIf(error.isDeadline()) or
            INTERRUPTED.onlyIf(isOnPurpose || error.isInterrupt() || error.isFatal()) or
            REJECTED_INSIDE.onlyIf(rejection != null) or
            REJECTED_BY_SELF.onlyIf(rejection?.breakerId == engine.id)
        if (flags and SKIPS_FILTERS == 0) flags = flags or filter(error)
        val hint = if (flags and SKIPS_HINT == 0) hint(error) else 0
        return engine.finish(ticket, flags, error, hint, waited, policy, retried)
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

    private fun hint(error: Throwable): Long {
        val retryAfter = (hooks["retryAfter"] ?: return 0) as (Throwable) -> Duration?
        // The failure is no less real for want of a hint.
        return logIfThrown("retryAfter", engine.name) { hintNanos(retryAfter(error)) } ?: 0
    }

    private fun returnedValue(ticket: Long, result: Any?, retried: Int) {
        val flags = ask("failureOnResult", result, REPORTED_FAILURE, 0)
        if (flags == 0) return engine.succeed(ticket)
        val hint = if (flags and SKIPS_HINT == 0) responseHint(result) else 0
        engine.finish(ticket, flags, hint = hint, retried = retried)
    }

    private fun follow(ticket: Long, future: CompletionStage<*>) {
        // Without a slot to free, a future that never completes is left to count as a hang.
        val permit = Permit(engine, ticket, endsIfCollected = ticket and HOLDS_SLOT != 0L)
        future.whenComplete { result, wrapped ->
            permit.report {
                when (val error = (wrapped as? CompletionException)?.cause ?: wrapped) {
                    null -> returnedValue(it, result, retried = 0)
                    else -> threw(
                        it,
                        error,
                        CANCELLED.onlyIf(error.isCancellation()),
                        permit.waited,
                    )
                }
            }
        }
    }
}

internal fun Int.onlyIf(holds: Boolean): Int = if (holds) this else 0
