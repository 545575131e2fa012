package caudao

import caudao.ffi.NativeCommand
import caudao.internal.AsyncCall
import caudao.internal.CLOCK
import caudao.internal.Classifier
import caudao.internal.Engine
import caudao.internal.Failed
import caudao.internal.Given
import caudao.internal.JAVA_FALLBACK
import caudao.internal.LiveBreakers
import caudao.internal.NO_RETRIES
import caudao.internal.Policy
import caudao.internal.States
import caudao.internal.attempt
import caudao.internal.clock
import caudao.internal.clockChoice
import caudao.internal.delayBeforeRetry
import caudao.internal.deliver
import caudao.internal.deliverToJava
import caudao.internal.isRejected
import caudao.internal.javaPolicy
import caudao.internal.runAttempts
import caudao.internal.runAttemptsWithin
import caudao.internal.runForJava
import caudao.internal.sleepBeforeRetry
import caudao.internal.toGiven
import caudao.internal.toNative
import kotlinx.coroutines.flow.StateFlow
import java.util.concurrent.Callable
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletionStage
import java.util.concurrent.TimeUnit
import java.util.function.Consumer
import java.util.function.Function
import java.util.function.Supplier
import kotlin.time.Duration

/**
 * Makes a breaker with the options that [configure] sets.
 *
 * @throws IllegalArgumentException naming the option, the value and the rule that it breaks.
 */
@JvmSynthetic
public fun Breaker(name: String, configure: BreakerOptions.() -> Unit): Breaker =
    Breaker(name, BreakerOptions().apply(configure))

/**
 * A circuit breaker: it stops a program from waiting on a service that is dead.
 *
 * With no options, it opens for three seconds on five failures in a row. Once it has seen some
 * healthy traffic, it opens only on failures that go on, and on calls that hang. Any thread may use
 * it. It owns no thread and needs no closing.
 *
 * @throws IllegalArgumentException naming the option, the value and the rule that it breaks.
 */
public class Breaker internal constructor(
    @PublishedApi @get:JvmSynthetic internal val engine: Engine,
    given: Given,
) {
    /** Makes a breaker whose errors, events and log lines have this [name]. */
    @JvmOverloads
    public constructor(name: String, options: BreakerOptions = BreakerOptions()) :
        this(Engine(name, options.given), options.given)

    @PublishedApi
    @get:JvmSynthetic
    internal val classifier: Classifier = Classifier(engine, given)

    /** The name in its errors, events and log lines. */
    public val name: String get() = engine.name

    /** The state, now. */
    public val state: State get() = engine.state()

    /** The state as it changes. A collector sees half-open on time, even with no traffic. */
    public val states: StateFlow<State> by lazy { States(engine) }

    /** A copy of its options, such that a breaker made with them would behave the same. */
    public val options: BreakerOptions
        get() = BreakerOptions().apply {
            given += engine.read { options() }.toGiven() + classifier.hooks
            engine.clock?.let { clock = it }
        }

    // Last, since this shows the breaker to other threads.
    init {
        LiveBreakers.add(this)
    }

    /** The counters, now. */
    public fun stats(): Stats = Stats(engine.read { stats() })

    /**
     * Runs [block], which may block or suspend, and gives its result or throws its own error.
     * A future or a gRPC stream that it returns is counted when that ends, and a failed `Result`
     * is counted as its error.
     *
     * @throws RejectedException if it did not run.
     */
    @JvmSynthetic
    @Suppress("UNCHECKED_CAST")
    public inline fun <T> call(block: () -> T): T {
        val outcome = guard(policy = null, block)
        return if (outcome is Failed) throw outcome.error else outcome as T
    }

    /** Runs [block], and gives the result of [fallback] if that is rejected or fails. */
    @JvmSynthetic
    @Suppress("UNCHECKED_CAST")
    public inline fun <T> call(fallback: (Throwable) -> T, block: () -> T): T {
        val outcome = guard(NO_RETRIES, block)
        return if (outcome is Failed) outcome.fallBack(fallback) else outcome as T
    }

    /**
     * Runs [block] as `fallback(retry(breaker(timeout(block))))`.
     *
     * @param timeout cancels an attempt, which is a failure and throws a [CallTimeoutException].
     * @param retries the most attempts after the first. Only failures and throttling are retried,
     *   and only until the circuit opens.
     * @param retryDelay the longest wait before the first retry, which then doubles.
     * @param deadline bounds all attempts and waits together. It cancels an attempt as [timeout]
     *   does, and no wait begins that would pass it.
     */
    @JvmSynthetic
    public suspend fun <T> call(
        timeout: Duration?,
        retries: Int = 0,
        retryDelay: Duration? = null,
        fallback: (suspend (Throwable) -> T)? = null,
        deadline: Duration? = null,
        block: suspend () -> T,
    ): T {
        val policy = Policy(timeout, retries, retryDelay, deadline).also(engine::check)
        val outcome = if (deadline == null) {
            runAttempts(policy, wait = { delayBeforeRetry(it) }) { attempt(timeout, block) }
        } else {
            runAttemptsWithin(deadline, policy, block)
        }
        return deliver(outcome) { (fallback ?: throw it)(it) }
    }

    /** Runs [block] with retries, and suspends between them. */
    @JvmSynthetic
    public suspend fun <T> call(
        retries: Int,
        retryDelay: Duration? = null,
        fallback: (suspend (Throwable) -> T)? = null,
        deadline: Duration? = null,
        block: suspend () -> T,
    ): T = call(timeout = null, retries, retryDelay, fallback, deadline, block)

    /** Runs [block] once, and cancels it at the [deadline]. */
    @JvmSynthetic
    public suspend fun <T> call(
        fallback: (suspend (Throwable) -> T)? = null,
        deadline: Duration?,
        block: suspend () -> T,
    ): T = call(timeout = null, retries = 0, retryDelay = null, fallback, deadline, block)

    /**
     * Runs [block] with retries, and sleeps on this thread between them.
     *
     * @param deadline no wait begins that would pass it. It cannot stop an attempt.
     */
    @JvmSynthetic
    public fun <T> callBlocking(
        retries: Int,
        retryDelay: Duration? = null,
        fallback: ((Throwable) -> T)? = null,
        deadline: Duration? = null,
        block: () -> T,
    ): T {
        val policy = Policy(timeout = null, retries, retryDelay, deadline).also(engine::check)
        val outcome = runAttempts(policy, wait = ::sleepBeforeRetry) { runCatching(block) }
        return deliver(outcome) { (fallback ?: throw it)(it) }
    }

    /** For Java: runs [work], and gives its result or throws its own error or a rejection. */
    @Throws(Exception::class)
    public fun <T> call(work: Callable<T>): T = call { work.call() }

    /**
     * For Java: runs [work], with a [fallback] for a rejection or a failure. If [work] gives a
     * `CompletableFuture`, the fallback's future stands in for one that fails.
     */
    @Throws(Exception::class)
    public fun <T> call(work: Callable<T>, fallback: Function<Throwable, T>): T =
        deliverToJava(guard(JAVA_FALLBACK) { work.call() }, JAVA_FALLBACK, work::call, fallback)

    /**
     * For Java: runs [work] with the retries of [policy], and sleeps on this thread between them.
     *
     * @throws IllegalArgumentException if the policy has a timeout, which cannot stop [work].
     */
    @JvmOverloads
    @Throws(Exception::class)
    public fun <T> call(
        policy: CallPolicy,
        work: Callable<T>,
        fallback: Function<Throwable, T>? = null,
    ): T = runForJava(policy.begin(), work, fallback)

    /** For Java: as `call`, for [work] that throws no checked exception. */
    public fun <T> get(work: Supplier<T>): T = call { work.get() }

    /** For Java: as `call` with a [fallback], for [work] that throws no checked exception. */
    public fun <T> get(work: Supplier<T>, fallback: Function<Throwable, T>): T =
        deliverToJava(guard(JAVA_FALLBACK) { work.get() }, JAVA_FALLBACK, work::get, fallback)

    /** For Java: as `call` with a [policy], for [work] that throws no checked exception. */
    @JvmOverloads
    public fun <T> get(
        policy: CallPolicy,
        work: Supplier<T>,
        fallback: Function<Throwable, T>? = null,
    ): T = call(policy, work::get, fallback)

    // Named `run`, this would capture Kotlin's `breaker.run { }`.

    /** For Java: as [get], for [work] that has no result. */
    public fun execute(work: Runnable): Unit = call { work.run() }

    /** For Java: as [get] with a [policy], for [work] that has no result. */
    public fun execute(policy: CallPolicy, work: Runnable): Unit = call(policy, work::run)

    /**
     * For Java: calls [work], and counts its future when that completes. A rejection, or an error
     * that [work] throws, fails the future that this gives. Cancelling that cancels the attempt.
     *
     * @param fallback gives the value for a rejection or a failure.
     */
    @JvmOverloads
    public fun <T> callAsync(
        work: Supplier<out CompletionStage<T>>,
        fallback: Function<Throwable, T>? = null,
    ): CompletableFuture<T> = AsyncCall(classifier, NO_RETRIES, work, fallback).apply { attempt() }

    /**
     * For Java: as `callAsync`, with the timeout, retries and deadline of [policy]. The first
     * attempt begins on this thread, and a retry on one of the library's.
     */
    @JvmOverloads
    public fun <T> callAsync(
        policy: CallPolicy,
        work: Supplier<out CompletionStage<T>>,
        fallback: Function<Throwable, T>? = null,
    ): CompletableFuture<T> {
        val checked = policy.begin().also(engine::check)
        return AsyncCall(classifier, checked, work, fallback).apply { attempt() }
    }

    /** For Java: runs [work] with retries, and sleeps on this thread between them. */
    @JvmOverloads
    @Throws(Exception::class)
    public fun <T> callBlocking(
        retries: Int,
        retryDelay: Long,
        unit: TimeUnit,
        work: Callable<T>,
        fallback: Function<Throwable, T>? = null,
    ): T = runForJava(javaPolicy(retries, retryDelay, deadline = null, unit), work, fallback)

    /** For Java: runs [work] with retries, and begins no wait that would pass the [deadline]. */
    @JvmOverloads
    @Throws(Exception::class)
    public fun <T> callBlocking(
        retries: Int,
        retryDelay: Long,
        deadline: Long,
        unit: TimeUnit,
        work: Callable<T>,
        fallback: Function<Throwable, T>? = null,
    ): T = runForJava(javaPolicy(retries, retryDelay, deadline, unit), work, fallback)

    /**
     * Asks permission for a call that the caller will report.
     *
     * @throws RejectedException if the call must not run.
     */
    public fun acquire(): Permit {
        val ticket = engine.admit()
        if (ticket.isRejected) throw engine.rejection(ticket)!!
        return engine.finishLaterOnOverflow(ticket) { Permit(engine, ticket) }
    }

    /** As [acquire], with null for a rejection. */
    public fun tryAcquire(): Permit? {
        val ticket = engine.admit()
        if (ticket.isRejected) return null
        return engine.finishLaterOnOverflow(ticket) { Permit(engine, ticket) }
    }

    /**
     * Calls [listener] for each change of state: in order, one at a time, and with no lock held, on
     * a thread that is using the breaker. What it throws is logged.
     */
    public fun onStateChange(listener: Consumer<Event>): Subscription {
        // Catching up first, so that the listener does not hear of changes from before its time.
        engine.state()
        return engine.listeners.add(listener)
    }

    /** Opens the circuit afresh for `openFor`. */
    public fun trip(): Unit = engine.change { command(NativeCommand.TRIP) }

    /** Rejects every call, until the state is next changed by hand. */
    public fun forceOpen(): Unit = engine.change { command(NativeCommand.FORCE_OPEN) }

    /** Admits every call whatever the results, until the state is next changed by hand. */
    public fun forceClosed(): Unit = engine.change { command(NativeCommand.FORCE_CLOSED) }

    /** Closes the circuit, with no history and no ramp. */
    public fun reset(): Unit = engine.change { command(NativeCommand.RESET) }

    /**
     * Changes the given options, and keeps the state, the counters and the listeners.
     *
     * @throws IllegalArgumentException if any is wrong, and then nothing changes.
     */
    public fun reconfigure(options: BreakerOptions): Unit = engine.change {
        // The lock keeps the core's options and the classifier's from one and the same call.
        synchronized(classifier) {
            reconfigure(options.given.toNative(), options.given.clockChoice())
            adopt(classifier.hooks + options.given)
        }
    }

    /** Takes the options that the core does not keep. */
    @JvmSynthetic
    internal fun adopt(given: Given) {
        if (CLOCK in given) engine.clock = given.clock
        classifier.replaceHooks(given)
    }

    /** Changes the options that [configure] sets. */
    @JvmSynthetic
    public fun reconfigure(configure: BreakerOptions.() -> Unit): Unit =
        reconfigure(BreakerOptions().apply(configure))

    /** The state as JSON text, which [restoreState] loads in any language. */
    public fun exportState(): String = engine.read { exportState() }

    /**
     * Loads exported state, allowing for the time that has passed.
     *
     * @throws IllegalArgumentException if the text is bad, and then nothing changes.
     */
    public fun restoreState(text: String): Unit = engine.change { restoreState(text) }

    override fun toString(): String = "Breaker(name=$name)"

    /**
     * Gives the value for the caller, or a [Failed].
     *
     * This is compiled into callers, so the signatures of what it calls must not change. It must
     * also stay short: HotSpot inlines no caller of over 325 bytes, and failures are then slow.
     */
    @PublishedApi
    @JvmSynthetic
    internal inline fun guard(policy: Policy?, block: () -> Any?): Any? {
        val ticket = engine.admit()
        return engine.finishLaterOnOverflow(ticket) {
            classifier.rejected(ticket)?.let { return it }
            val began = classifier.begin(ticket)
            // A `return`, `break` or `continue` in the block passes through `finally` alone.
            var jumpedOut = true
            val result = try {
                block().also { jumpedOut = false }
            } catch (thrown: Throwable) {
                jumpedOut = false
                return@finishLaterOnOverflow classifier.caught(ticket, thrown, began)
            } finally {
                // The compiler would fold an `if` here before it copies this to the caller's jumps.
                succeedIf(jumpedOut, ticket)
            }
            classifier.returned(ticket, result, began, policy, retried = 0)
        }
    }

    @PublishedApi
    @JvmSynthetic
    internal fun succeedIf(jumpedOut: Boolean, ticket: Long) {
        if (jumpedOut) engine.succeed(ticket)
    }
}
