package caudao.internal

import caudao.BulkheadFullException
import caudao.CircuitOpenException
import caudao.Event
import caudao.Reason
import caudao.RejectReason
import caudao.RejectedException
import caudao.State
import caudao.Stats
import caudao.ffi.NativeCommand
import caudao.ffi.NativeEnding
import caudao.ffi.NativeEngine
import caudao.ffi.NativeNotice
import java.util.logging.Level
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/**
 * The core's engine, with each operation followed by the notices that it caused.
 *
 * The native half is freed once this is unreachable. The `external` functions are instance methods
 * so that it stays reachable while they run: `reachabilityFence` needs Android API 28.
 */
internal class Engine(
    val name: String,
    private val native: NativeEngine,
    val listeners: Listeners,
) {
    constructor(name: String, given: Given) : this(
        name,
        NativeLibrary.use { NativeEngine(name, given.toNative(), given.clockChoice()) },
        Listeners(),
    )

    private val address = native.address()
    private val id = native.id().toLong()

    val sentinels = Sentinels(this)
    val lostTickets = LostTickets(this)

    /** Called when the state, or the time of its next change, may have changed. */
    @Volatile
    var wakeStates: (() -> Unit)? = null

    /** A ticket, or a negative number to give to [rejection]. */
    fun admit(): Long = heed(admit(address))

    fun rejection(answer: Long): RejectedException = when (answer.kind) {
        RejectReason.FULL.ordinal -> BulkheadFullException(name, id, answer)
        else -> CircuitOpenException(name, id, answer)
    }

    fun succeed(ticket: Long) {
        heedIfStackAllows { succeed(address, ticket) }
    }

    /** Answers with the step that [plan] takes next. */
    fun finish(
        ticket: Long,
        ending: NativeEnding,
        detail: Long,
        error: Throwable? = null,
        plan: Plan? = null,
        retried: Int = 0,
    ): Long = heedIfStackAllows {
        finish(address, ticket, ending.value, detail, plan?.address ?: 0, plan, retried, error)
    }

    /** Callers take an overflow to mean that the ticket is unfinished, so none may follow [report]. */
    private inline fun heedIfStackAllows(report: () -> Long): Long {
        val answer = report()
        return try {
            heed(answer)
        } catch (_: StackOverflowError) {
            answer.withoutNotices
        }
    }

    /** Answers with the ticket to finish with. Give that to [heed], once no lock is held. */
    fun answered(ticket: Long): Long = answered(address, ticket)

    fun stamp(): Long = stamp(address)

    fun noteLookup() {
        noteLookup(address)
    }

    /** The value of one metric series for [namesakes], of which this is one. */
    fun reading(namesakes: List<Engine>, series: Int): Double {
        val addresses = LongArray(namesakes.size) { namesakes[it].address }
        // Asking for the state delivers the notices that reading left.
        return reading(addresses, namesakes, series).also { namesakes.forEach { it.state() } }
    }

    fun state(): State = State.entries[heed(state(address)).kind]

    fun stats(): Stats = operate { Stats(native.stats()) }

    fun nextLook(): Duration? = operate { native.nextLookNanos()?.nanoseconds }

    fun exportState(): String = operate { native.exportState() }

    fun restoreState(text: String) = change { native.restoreState(text) }

    fun command(command: NativeCommand) = change { native.command(command) }

    /** Runs [accepted] if the options are, before any listener hears of them. */
    fun reconfigure(given: Given, accepted: () -> Unit) = change {
        // The lock keeps the core's options and the host's from one and the same call.
        synchronized(this) {
            native.reconfigure(given.toNative(), given.clockChoice())
            accepted()
        }
    }

    /** Delivers the notices that an answer says are waiting, and gives the rest of the answer. */
    fun heed(answer: Long): Long {
        if (answer and NOTICES == 0L) return answer
        check(answer != BROKEN) { "caudao's native library failed; see standard error" }
        deliver()
        return answer.withoutNotices
    }

    private fun deliver() {
        if (!native.takeTurn()) return
        // The turn is only given up by reading to the end, so nothing may leave this loop early.
        while (true) {
            val notice = native.nextNotice() ?: break
            logIfThrown("announcing a change", name) { announce(notice) }
        }
    }

    private fun announce(notice: NativeNotice) {
        val event = notice.change?.run {
            val error = takeCause(cause)
            val (from, to) = listOf(fromState, toState).map(State.entries::spelled)
            Event(name, from, to, Reason.entries.spelled(reason), error)
        }
        notice.logLine?.run { log(if (isWarning) Level.WARNING else Level.INFO, text) }
        if (event != null) {
            listeners.tell(event)
            wakeStates?.invoke()
        }
    }

    private inline fun <T> operate(work: () -> T): T = try {
        NativeLibrary.use(work)
    } finally {
        deliver()
    }

    private inline fun change(work: () -> Unit) {
        operate(work)
        wakeStates?.invoke()
    }

    private external fun admit(engine: Long): Long

    private external fun succeed(engine: Long, ticket: Long): Long

    private external fun answered(engine: Long, ticket: Long): Long

    private external fun state(engine: Long): Long

    private external fun stamp(engine: Long): Long

    private external fun noteLookup(engine: Long): Long

    private external fun reading(engines: LongArray, owners: List<Engine>, series: Int): Double

    private external fun finish(
        engine: Long,
        ticket: Long,
        ending: Int,
        detail: Long,
        plan: Long,
        planOwner: Plan?,
        retried: Int,
        error: Throwable?,
    ): Long

    private external fun takeCause(cause: Long): Throwable?
}
