package caudao.internal

import caudao.BulkheadFullException
import caudao.CircuitOpenException
import caudao.Event
import caudao.Explanation
import caudao.ManualClock
import caudao.Reason
import caudao.RejectReason
import caudao.RejectedException
import caudao.State
import caudao.ffi.NativeEngine
import caudao.ffi.NativeEvent
import caudao.ffi.NativeHealth
import caudao.ffi.checkHealth
import caudao.ffi.checkPolicy
import java.util.logging.Level

/** The answer of a JNI function that panicked. */
private const val BROKEN = -1L

/**
 * The core's engine, with each operation followed by the events that it caused.
 *
 * Calls cross by JNI, since a crossing takes about 10 ns that way and microseconds through uniffi.
 * The native half is freed once this is unreachable. The `external` functions are instance methods
 * so that it stays reachable while they run: `reachabilityFence` needs Android API 28.
 */
@PublishedApi
internal class Engine(
    val name: String,
    private val native: NativeEngine,
    val listeners: Listeners,
    var clock: ManualClock? = null,
) {
    constructor(name: String, given: Given) : this(
        name,
        NativeLibrary.use { NativeEngine(name, given.toNative(), given.clockChoice()) },
        Listeners(),
        given.clock,
    )

    private val address = native.address()
    val id = native.id().toLong()

    /** Called when the state, or the time of its next change, may have changed. */
    @Volatile
    var wakeStates: (() -> Unit)? = null

    /** From the latest event. Asking the core would make a rejection several times slower. */
    @Volatile
    private var explanation: Explanation? = null

    // A stack overflow leaves work in these two for the next call. Every call reads them, so they
    // are not volatile: a thread that sees one late only puts that work off.

    /** Tickets that could not be finished: a linked list of arrays, as a constructor needs stack. */
    @JvmField
    var lostTickets: Array<Any?>? = null
    private var dispatchWasCutShort = false

    /** A ticket, unless it is a [rejection]. */
    fun admit(): Long {
        while (lostTickets != null) finishLostTicket()
        val answer = dispatchAfter { admit(address) }
        if (answer.isRejected) markSpan(answer)
        return answer
    }

    private fun markSpan(answer: Long) = addSpanEvent("caudao.rejected") {
        val why = explanationOf(answer)?.text
        mapOf("breaker" to name, "reason" to "${answer.reason}", "explanation" to why)
    }

    private fun explanationOf(answer: Long): Explanation? = when (answer.reason) {
        RejectReason.FULL, RejectReason.RAMP_UP -> null
        // Another thread may have yet to dispatch the event.
        else -> explanation ?: orElse(null) { native.explanation()?.let(::Explanation) }
    }

    fun rejection(answer: Long): RejectedException? = when {
        !answer.isRejected -> null
        answer.reason == RejectReason.FULL -> BulkheadFullException(name, id, answer)
        else -> CircuitOpenException(name, id, answer, explanationOf(answer))
    }

    fun succeed(ticket: Long) {
        dispatchAfter { succeed(address, ticket) }
    }

    /** Answers with the step that [policy] takes next. [hint] and [waited] are nanoseconds. */
    fun finish(
        ticket: Long,
        flags: Int,
        error: Throwable? = null,
        hint: Long = 0,
        waited: Long = 0,
        policy: Policy? = null,
        retried: Int = 0,
    ): Long = dispatchAfter {
        val retries = policy?.retries ?: 0
        val delay = policy?.retryDelay.toNanos()
        val timeLeft = policy?.timeLeft.toNanos()
        finish(address, ticket, flags, hint, waited, retried, retries, delay, timeLeft, error)
    }

    /**
     * If [report] runs out of stack, the next call finishes [ticket]. Even taking a lock can
     * overflow, so the ticket is dropped if another thread changes the list in the same instant.
     */
    inline fun <T> finishLaterOnOverflow(ticket: Long, report: () -> T): T = try {
        report()
    } catch (overflow: StackOverflowError) {
        lostTickets = arrayOf(longArrayOf(ticket), lostTickets)
        throw overflow
    }

    @Suppress("UNCHECKED_CAST")
    private fun finishLostTicket() {
        val first = synchronized(this) { lostTickets?.also { lostTickets = it[1] as Array<Any?>? } }
        val ticket = (first?.get(0) as LongArray? ?: return)[0]
        if (!ticket.isRejected) finishLaterOnOverflow(ticket) { finish(ticket, INTERRUPTED) }
    }

    fun check(policy: Policy) = with(policy) {
        val delay = retryDelay.toNanos()
        if (acceptsPolicy(timeout.toNanos(), retries.toLong(), delay, deadline.toNanos())) return
        val given = mapOf(
            "timeout" to timeout,
            "retries" to retries,
            "retryDelay" to retryDelay,
            "deadline" to deadline,
        )
        NativeLibrary.use { checkPolicy(given.toNative()) }
    }

    /** The value of one metric series for [engines], which share this one's name. */
    fun reading(engines: List<Engine>, series: Int): Double {
        val addresses = LongArray(engines.size) { engines[it].address }
        engines.forEach { it.clock?.catchUp() }
        // Asking for the state dispatches the events that reading left.
        return reading(addresses, engines, series).also { engines.forEach { it.state() } }
    }

    fun state(): State = State.entries[dispatchAfter { state(address) }.kind.toInt()]

    /** Runs an operation that goes through uniffi. Even one that fails may leave events. */
    fun <T> read(operation: NativeEngine.() -> T): T = try {
        NativeLibrary.use { onTime { native.operation() } }
    } finally {
        state()
    }

    /** As [read], for one that may move the time of the next change of state. */
    fun change(operation: NativeEngine.() -> Unit) {
        read(operation)
        wakeStates?.invoke()
    }

    /** Gives the ticket to finish with. Pass it to [dispatchAfter], once no lock is held. */
    fun answered(ticket: Long): Long = when (ticket and AWAITS_ANSWER) {
        0L -> ticket or HAS_ANSWERED
        else -> onTime { answered(address, ticket) }
    }

    fun stamp(): Long = onTime { stamp(address) }

    fun since(stamp: Long): Long = onTime { since(address, stamp) }

    internal inline fun <T> onTime(operation: () -> T): T {
        clock?.catchUp()
        return operation()
    }

    internal inline fun dispatchAfter(operation: () -> Long): Long {
        val answer = onTime(operation)
        if (answer and HAS_EVENTS == 0L && !dispatchWasCutShort) return answer
        check(answer != BROKEN) { "caudao's native library failed; see standard error" }
        try {
            dispatch()
        } catch (_: Throwable) {
            // It is out of stack or memory, which JNA may report as any error. The caller needs
            // its answer, and the events can wait for the next operation.
        }
        return answer
    }

    private fun dispatch() {
        synchronized(this) {
            if (dispatchWasCutShort) native.endDispatch()
            dispatchWasCutShort = false
        }
        try {
            if (native.beginDispatch()) generateSequence(::nextEvent).forEach(::announce)
        } catch (error: Throwable) {
            // There may be too little stack left to end it here.
            dispatchWasCutShort = true
            throw error
        }
    }

    private fun nextEvent(): NativeEvent? {
        native.nextCause()?.let(::errorOf)?.let { error ->
            orElse(Unit) { native.describeFailure(describe(error)) }
        }
        return native.nextEvent()
    }

    private fun announce(pending: NativeEvent) {
        val error = takeCause(pending.cause)
        val event = pending.change?.run {
            val (from, to) = listOf(fromState, toState).map(State.entries::spelled)
            val why = explanation?.let(::Explanation)
            Event(name, from, to, Reason.entries.spelled(reason), error, why)
        }
        if (event != null) explanation = event.explanation
        val fields = pending.change?.fields.orEmpty().toGiven()
        pending.logLine?.run {
            withMdc(fields) { log(if (isWarning) Level.WARNING else Level.INFO, text) }
        }
        if (event == null) return
        addSpanEvent("caudao.state_change") { fields }
        listeners.dispatch(event)
        logIfThrown("a collector of states", name) { wakeStates?.invoke() }
    }

    external fun noteLookup(engine: Long = address): Long

    external fun seesHangs(engine: Long = address): Boolean

    private external fun answered(engine: Long, ticket: Long): Long

    private external fun stamp(engine: Long): Long

    private external fun since(engine: Long, stamp: Long): Long

    private external fun admit(engine: Long): Long

    private external fun succeed(engine: Long, ticket: Long): Long

    private external fun finish(
        engine: Long,
        ticket: Long,
        flags: Int,
        hint: Long,
        waited: Long,
        retried: Int,
        retries: Int,
        retryDelay: Long,
        timeLeft: Long,
        error: Throwable?,
    ): Long

    private external fun acceptsPolicy(
        timeout: Long,
        retries: Long,
        retryDelay: Long,
        deadline: Long,
    ): Boolean

    private external fun state(engine: Long): Long

    private external fun reading(engines: LongArray, owners: List<Engine>, series: Int): Double

    private external fun errorOf(cause: Long): Throwable?

    private external fun takeCause(cause: Long): Throwable?

    companion object {
        fun health(engines: List<Engine>): NativeHealth {
            val natives = engines.map { it.onTime { it.native } }
            return NativeLibrary.use {
                checkHealth(natives)
            }.also { engines.forEach { it.state() } }
        }
    }
}
