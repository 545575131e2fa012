package caudao

import caudao.internal.CLOCK
import caudao.internal.HOOKS
import caudao.internal.toDuration
import java.util.concurrent.TimeUnit
import java.util.function.Function
import java.util.function.Predicate
import kotlin.time.Duration
import kotlin.time.toKotlinDuration
import java.time.Duration as JavaDuration

/** Makes the options that [configure] sets. */
@JvmSynthetic
public fun BreakerOptions(configure: BreakerOptions.() -> Unit): BreakerOptions =
    BreakerOptions().apply(configure)

/**
 * Options for a [Breaker], checked when it is made or reconfigured. Kotlin assigns the properties,
 * and Java chains the methods.
 *
 * An option that is left alone keeps its default, or its present value. `null` switches off an
 * option that can be off, and otherwise means the default.
 */
public class BreakerOptions {
    internal val given: MutableMap<String, Any?> = linkedMapOf<String, Any?>().withDefault { null }

    /** Opens on this many failures in a row. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var consecutiveFailures: Int? by given

    /** Opens when this share of the results in the window are failures. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var failureRate: Double? by given

    /** The time that [failureRate] looks back over. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var window: Duration? by given

    /** The number of results that [failureRate] looks back over, in place of [window]. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var windowCalls: Int? by given

    /** The results that [failureRate] needs before it can open the circuit. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var minCalls: Int? by given

    /** A call that has run this long is a failure, even if it never returns. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var slowCall: Duration? by given

    /** A call that is cancelled without explanation is a failure if it had waited this long. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var cancelCountsAfter: Duration? by given

    /** The open period. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var openFor: Duration? by given

    /** Makes the open period double after each failed recovery, up to this. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var maxOpenFor: Duration? by given

    /** Shortens each open period by a random share of at most this. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var jitter: Double? by given

    /** The cap on a server's Retry-After hint. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var maxRetryAfter: Duration? by given

    /** The successes needed to close. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var probes: Int? by given

    /** An unreported probe gives up its slot after this. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var probeTimeout: Duration? by given

    /** After a recovery, the admitted share of calls rises to all of them over this time. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var rampUp: Duration? by given

    /** The most calls in flight, probes aside. With [AUTO], the breaker finds the limit. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var maxConcurrent: Int? by given

    /** Decides and reports as usual, but rejects nothing. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var shadow: Boolean? by given

    /** The default rule, which is on unless [consecutiveFailures] or [failureRate] is given. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var adaptive: Boolean? by given

    /** Makes throttling, such as a 429, a failure. Otherwise it is ignored. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var countThrottling: Boolean? by given

    /** Retries may be this share of the calls, after a reserve of 50. `null` sets no limit. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var retryBudget: Double? by given

    /** A clock for tests, in place of the system's. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var clock: ManualClock? by given

    /** Errors that say nothing about the service. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var ignoreOn: ((Throwable) -> Boolean)? by given

    /** Errors that prove that the service answers. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var successOn: ((Throwable) -> Boolean)? by given

    /** Errors that are failures. If it is given, errors that match no filter are ignored. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var failureOn: ((Throwable) -> Boolean)? by given

    /** Returned values that are failures. With no fallback, the caller still gets the last one. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var failureOnResult: ((Any?) -> Boolean)? by given

    /** Finds an error's hint, in place of its Retry-After header. If it throws, there is none. */
    @get:JvmSynthetic @set:JvmSynthetic
    public var retryAfter: ((Throwable) -> Duration?)? by given

    /** Sets [consecutiveFailures]. */
    public fun consecutiveFailures(count: Int): BreakerOptions =
        apply { consecutiveFailures = count }

    /** Sets [failureRate]. */
    public fun failureRate(share: Double): BreakerOptions = apply { failureRate = share }

    /** Sets [window]. */
    public fun window(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { window = unit.toDuration(amount) }

    /** Sets [window]. */
    public fun window(time: JavaDuration): BreakerOptions =
        apply { window = time.toKotlinDuration() }

    /** Sets [windowCalls]. */
    public fun windowCalls(count: Int): BreakerOptions = apply { windowCalls = count }

    /** Sets [minCalls]. */
    public fun minCalls(count: Int): BreakerOptions = apply { minCalls = count }

    /** Sets [slowCall]. */
    public fun slowCall(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { slowCall = unit.toDuration(amount) }

    /** Sets [slowCall]. */
    public fun slowCall(time: JavaDuration): BreakerOptions =
        apply { slowCall = time.toKotlinDuration() }

    /** Sets [cancelCountsAfter]. */
    public fun cancelCountsAfter(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { cancelCountsAfter = unit.toDuration(amount) }

    /** Sets [cancelCountsAfter]. */
    public fun cancelCountsAfter(time: JavaDuration): BreakerOptions =
        apply { cancelCountsAfter = time.toKotlinDuration() }

    /** Sets [openFor]. */
    public fun openFor(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { openFor = unit.toDuration(amount) }

    /** Sets [openFor]. */
    public fun openFor(time: JavaDuration): BreakerOptions =
        apply { openFor = time.toKotlinDuration() }

    /** Sets [maxOpenFor]. */
    public fun maxOpenFor(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { maxOpenFor = unit.toDuration(amount) }

    /** Sets [maxOpenFor]. */
    public fun maxOpenFor(time: JavaDuration): BreakerOptions =
        apply { maxOpenFor = time.toKotlinDuration() }

    /** Sets [jitter]. */
    public fun jitter(share: Double): BreakerOptions = apply { jitter = share }

    /** Sets [maxRetryAfter]. */
    public fun maxRetryAfter(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { maxRetryAfter = unit.toDuration(amount) }

    /** Sets [maxRetryAfter]. */
    public fun maxRetryAfter(time: JavaDuration): BreakerOptions =
        apply { maxRetryAfter = time.toKotlinDuration() }

    /** Sets [probes]. */
    public fun probes(count: Int): BreakerOptions = apply { probes = count }

    /** Sets [probeTimeout]. */
    public fun probeTimeout(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { probeTimeout = unit.toDuration(amount) }

    /** Sets [probeTimeout]. */
    public fun probeTimeout(time: JavaDuration): BreakerOptions =
        apply { probeTimeout = time.toKotlinDuration() }

    /** Sets [rampUp]. */
    public fun rampUp(amount: Long, unit: TimeUnit): BreakerOptions =
        apply { rampUp = unit.toDuration(amount) }

    /** Sets [rampUp]. */
    public fun rampUp(time: JavaDuration): BreakerOptions =
        apply { rampUp = time.toKotlinDuration() }

    /** Sets [maxConcurrent]. */
    public fun maxConcurrent(count: Int): BreakerOptions = apply { maxConcurrent = count }

    /** Sets [shadow]. */
    public fun shadow(on: Boolean): BreakerOptions = apply { shadow = on }

    /** Sets [adaptive]. */
    public fun adaptive(on: Boolean): BreakerOptions = apply { adaptive = on }

    /** Sets [countThrottling]. */
    public fun countThrottling(on: Boolean): BreakerOptions = apply { countThrottling = on }

    /** Sets [retryBudget]. */
    public fun retryBudget(share: Double): BreakerOptions = apply { retryBudget = share }

    /** Sets [clock]. */
    public fun clock(manual: ManualClock?): BreakerOptions = apply { clock = manual }

    /** Sets [ignoreOn]. */
    public fun ignoreOn(test: Predicate<Throwable>): BreakerOptions =
        apply { ignoreOn = test::test }

    /** Sets [ignoreOn] to match these types and their subclasses. */
    @SafeVarargs
    public fun ignoreOn(vararg types: Class<out Throwable>): BreakerOptions =
        apply { ignoreOn = anyOf(types) }

    /** Sets [successOn]. */
    public fun successOn(test: Predicate<Throwable>): BreakerOptions =
        apply { successOn = test::test }

    /** Sets [successOn] to match these types and their subclasses. */
    @SafeVarargs
    public fun successOn(vararg types: Class<out Throwable>): BreakerOptions =
        apply { successOn = anyOf(types) }

    /** Sets [failureOn]. */
    public fun failureOn(test: Predicate<Throwable>): BreakerOptions =
        apply { failureOn = test::test }

    /** Sets [failureOn] to match these types and their subclasses. */
    @SafeVarargs
    public fun failureOn(vararg types: Class<out Throwable>): BreakerOptions =
        apply { failureOn = anyOf(types) }

    /** Sets [failureOnResult]. */
    public fun failureOnResult(test: Predicate<Any?>): BreakerOptions =
        apply { failureOnResult = test::test }

    /** Sets [retryAfter] to a function that gives an amount of [unit], or null for no hint. */
    public fun retryAfter(unit: TimeUnit, hint: Function<Throwable, Long?>): BreakerOptions =
        apply { retryAfter = { error -> hint.apply(error)?.let(unit::toDuration) } }

    /** Sets [retryAfter] to a function that gives a time, or null for no hint. */
    public fun retryAfter(hint: Function<Throwable, JavaDuration?>): BreakerOptions =
        apply { retryAfter = { error -> hint.apply(error)?.toKotlinDuration() } }

    /** Sets the named option to `null`, such as `off("cancelCountsAfter")`. */
    public fun off(option: String): BreakerOptions = apply { given[option] = null }

    /** The options that are set, but for functions and the clock, as [parseOptions] reads them. */
    public fun toMap(): Map<String, String> = (given - HOOKS - CLOCK).mapValues { (_, value) ->
        when (value) {
            null -> "off"
            AUTO -> "auto"
            else -> "$value"
        }
    }

    override fun toString(): String = "BreakerOptions${toMap()}"

    private fun anyOf(types: Array<out Class<out Throwable>>): (Throwable) -> Boolean =
        { error -> types.any { it.isInstance(error) } }

    /** Values for options. */
    public companion object {
        /** As [maxConcurrent], lets the breaker find the limit. */
        public const val AUTO: Int = Int.MIN_VALUE
    }
}
