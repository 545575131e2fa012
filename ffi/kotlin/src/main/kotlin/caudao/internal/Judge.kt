package caudao.internal

import caudao.BreakerOptions
import caudao.RejectedException
import caudao.ffi.NativeEnding
import caudao.ffi.filterOrder
import java.util.concurrent.CancellationException
import java.util.concurrent.CompletionException
import java.util.concurrent.CompletionStage

/** Runs the user's predicates on how a call ended, and tells the engine what they said. */
internal class Judge(private val engine: Engine, given: Given) {
    @Volatile
    private var rules = Rules(BreakerOptions()).with(given)
    private val lazyResults = LazyResults()

    fun adopt(given: Given) {
        rules = rules.with(given)
    }

    fun returned(ticket: Long, result: Any?, followsFutures: Boolean) {
        val advice = lazyResults.adviceFor(result) ?: return returnedValue(ticket, result)
        if (followsFutures && result is CompletionStage<*>) return follow(ticket, result)
        val type = result?.javaClass?.name
        val mistake = IllegalArgumentException("a breaker cannot see how a $type ends: $advice")
        engine.finish(ticket, NativeEnding.IGNORE, NO_HINT)
        throw mistake
    }

    /** Answers with the step that [plan] takes next. */
    fun raised(ticket: Long, error: Throwable, plan: Plan? = null, retried: Int = 0): Long {
        fun finish(ending: NativeEnding, detail: Long = NO_HINT) =
            engine.finish(ticket, ending, detail, error, plan, retried)

        // These come first: a coroutine may be cancelled because its sibling was rejected.
        if (error.isDeadline()) return finish(NativeEnding.DEADLINE_PASSED)
        if (error.isWithdrawal() || error.isFatal()) return finish(NativeEnding.WITHDRAWN)
        val rejection = error.findCause<RejectedException>()
        if (rejection != null) return finish(NativeEnding.REJECTED, rejection.breakerId)

        val rules = rules
        val ending = logIfThrown("a predicate", engine.name) { rules.filter(error) }
            ?: return finish(NativeEnding.PREDICATE_RAISED)
        val retryAfter = rules.retryAfter?.takeIf { ending in TAKE_HINTS } ?: return finish(ending)
        // The failure is no less real for want of a hint.
        val hint = logIfThrown("retryAfter", engine.name) { hintNanos(retryAfter(error)) }
        return finish(ending, hint ?: NO_HINT)
    }

    private fun returnedValue(ticket: Long, result: Any?) {
        val isFailure = rules.failureOnResult ?: return engine.succeed(ticket)
        when (logIfThrown("failureOnResult", engine.name) { isFailure(result) }) {
            false -> engine.succeed(ticket)
            true -> engine.finish(ticket, NativeEnding.FAILURE, responseHint(result))
            null -> engine.finish(ticket, NativeEnding.PREDICATE_RAISED, NO_HINT)
        }
    }

    private fun follow(ticket: Long, future: CompletionStage<*>) {
        val began = engine.stamp()
        // Other calls lose nothing by never ending, so they do not pay for a sentinel.
        if (ticket and HOLDS_SLOT == 0L) {
            future.whenComplete { result, error -> completed(ticket, began, result, error) }
            return
        }
        val sentinel = engine.sentinels.entrust(ticket)
        try {
            future.whenComplete { result, error ->
                engine.sentinels.relieve(sentinel) { completed(it, began, result, error) }
            }
        } catch (_: StackOverflowError) {
            // The sentinel has the ticket, so the caller must not finish it too.
        }
    }

    private fun completed(ticket: Long, began: Long, result: Any?, wrapped: Throwable?) {
        when (val error = (wrapped as? CompletionException)?.cause ?: wrapped) {
            null -> returnedValue(ticket, result)
            // Unlike a coroutine, a future does not say why it was cancelled.
            is CancellationException if !error.isDeadline() ->
                engine.finish(ticket, NativeEnding.CANCELLED, began, error)
            else -> raised(ticket, error)
        }
    }

    private class Rules(private val options: BreakerOptions) {
        val failureOnResult = options.failureOnResult
        val retryAfter = options.retryAfter

        private val filters = FILTER_ORDER.mapNotNull { ending ->
            when (ending) {
                NativeEnding.MATCHED_IGNORE_ON -> options.ignoreOn
                NativeEnding.MATCHED_SUCCESS_ON -> options.successOn
                else -> options.failureOn
            }?.let { ending to it }
        }

        private val unmatched = when (options.failureOn) {
            null -> NativeEnding.RAISED
            else -> NativeEnding.RAISED_OUTSIDE_FAILURE_ON
        }

        fun filter(error: Throwable): NativeEnding =
            filters.firstOrNull { (_, matches) -> matches(error) }?.first ?: unmatched

        fun with(changes: Given): Rules {
            val merged = BreakerOptions()
            merged.given += options.given + changes.filterKeys { it in OPTIONS }
            return Rules(merged)
        }
    }

    companion object {
        /** The options that live here, not in the core. */
        val OPTIONS = setOf("ignoreOn", "successOn", "failureOn", "failureOnResult", "retryAfter")

        private val TAKE_HINTS = setOf(NativeEnding.RAISED, NativeEnding.MATCHED_FAILURE_ON)
        private val FILTER_ORDER by lazy { NativeLibrary.use { filterOrder() } }
    }
}
