package caudao

import caudao.ffi.NativeStats
import caudao.internal.spelled
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/** A breaker's counters at one moment. Totals are exact under threads. */
public class Stats internal constructor(stats: NativeStats) {
    /** The state at that moment. */
    public val state: State = State.entries.spelled(stats.state)

    /** Calls ever reported as successes. */
    public val successes: Long = stats.successes.toLong()

    /** Calls ever reported as failures. */
    public val failures: Long = stats.failures.toLong()

    /** Calls ever reported as ignored, or left unreported. */
    public val ignored: Long = stats.ignored.toLong()

    /** Calls ever rejected, including those that `shadow` let run. */
    public val rejected: Long = stats.rejected.toLong()

    /** The parts of [rejected], for every reason. */
    public val rejectedByReason: Map<RejectReason, Long> =
        RejectReason.entries.associateWith { stats.rejectedByReason[it.ordinal].toLong() }

    /** Calls that ever outlasted `slowCall`. */
    public val slow: Long = stats.slow.toLong()

    /** How often the state has changed to open. */
    public val opened: Long = stats.opened.toLong()

    /** Failures in a row, now. */
    public val streak: Long = stats.streak.toLong()

    /** Results in the window, now. Zero without `failureRate`. */
    public val windowCalls: Long = stats.windowCalls.toLong()

    /** Failures in the window, now. */
    public val windowFailures: Long = stats.windowFailures.toLong()

    /** The most calls that may be in flight, now. Null while there is no limit. */
    public val limit: Long? = stats.limit?.toLong()

    /** Calls in flight, now. Zero without `maxConcurrent`. */
    public val inFlight: Long = stats.inFlight.toLong()

    /** The time until half-open, while the circuit is open. */
    @get:JvmSynthetic
    public val retryAfter: Duration? = stats.retryAfterNanos?.nanoseconds

    /** The time since the circuit left closed. Alert on this: an outage is not always open. */
    @get:JvmSynthetic
    public val unhealthyFor: Duration = stats.unhealthyForNanos.nanoseconds

    /** Why the circuit opened, until it has closed again. */
    public val explanation: Explanation? = stats.explanation?.let(::Explanation)

    /** [retryAfter] for Java, and for JSON. */
    public val retryAfterMillis: Long? get() = retryAfter?.inWholeMilliseconds

    /** [unhealthyFor] for Java, and for JSON. */
    public val unhealthyForMillis: Long get() = unhealthyFor.inWholeMilliseconds

    override fun toString(): String = "Stats(state=$state, successes=$successes, " +
        "failures=$failures, ignored=$ignored, rejected=$rejected, slow=$slow, opened=$opened, " +
        "streak=$streak, windowCalls=$windowCalls, windowFailures=$windowFailures, " +
        "limit=$limit, inFlight=$inFlight, retryAfter=$retryAfter, unhealthyFor=$unhealthyFor, " +
        "explanation=$explanation)"
}
