package caudao

import caudao.internal.ABANDONED
import caudao.internal.AWAITS_ANSWER
import caudao.internal.CANCELLED
import caudao.internal.Engine
import caudao.internal.HAS_ANSWERED
import caudao.internal.REJECTED
import caudao.internal.REPORTED_FAILURE
import caudao.internal.REPORTED_IGNORED
import caudao.internal.hintNanos
import caudao.internal.toDuration
import com.sun.jna.internal.Cleaner
import java.lang.ref.WeakReference
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicLongFieldUpdater
import kotlin.time.Duration
import kotlin.time.toKotlinDuration

/**
 * Permission to make one call. Report it once, from any thread; a second report does nothing.
 *
 * A permit that is closed or collected unreported is ignored, or is a success after [answered].
 * [close] cannot see an exception, so a failure must be reported.
 */
public class Permit internal constructor(
    private val engine: Engine,
    ticket: Long,
    endsIfCollected: Boolean = true,
    @get:JvmSynthetic internal val began: Long = engine.stamp(),
) : AutoCloseable {
    private val call = Unreported(if (endsIfCollected) WeakReference(engine) else null, ticket)

    // Reading it after the ticket is taken keeps the permit from being collected until then.
    @Volatile
    private var cleanable: Cleaner.Cleanable? = null

    init {
        // The JDK's cleaner needs Android API 33.
        if (endsIfCollected) cleanable = Cleaner.getCleaner().register(this, call)
    }

    /** The service answered. */
    public fun success(): Unit = report { engine.succeed(it) }

    /**
     * The service is in trouble. If this opens the circuit, [error] is on the event, and the open
     * period is at least [retryAfter], up to `maxRetryAfter`.
     */
    @JvmSynthetic
    public fun failure(error: Throwable? = null, retryAfter: Duration? = null) {
        val hint = hintNanos(retryAfter)
        report { engine.finish(it, REPORTED_FAILURE, error, hint) }
    }

    /** The service is in trouble. */
    public fun failure(): Unit = failure(null, null)

    /** The service is in trouble. If this opens the circuit, [error] is on the event. */
    public fun failure(error: Throwable?): Unit = failure(error, null)

    /** The service is in trouble, and has said how long to stay away. */
    public fun failure(error: Throwable?, retryAfter: Long, unit: TimeUnit): Unit =
        failure(error, unit.toDuration(retryAfter))

    /** The service is in trouble, and has said how long to stay away. */
    public fun failure(error: Throwable?, retryAfter: java.time.Duration): Unit =
        failure(error, retryAfter.toKotlinDuration())

    /** The call says nothing about the service. */
    public fun ignore(): Unit = report { engine.finish(it, REPORTED_IGNORED) }

    /**
     * The call was cancelled and nothing says why, as with OkHttp's `isCanceled`. That is a failure
     * if it had waited `cancelCountsAfter`, and is otherwise ignored.
     */
    public fun cancelled(): Unit =
        report { engine.finish(it, CANCELLED, waited = engine.since(stamp = began)) }

    /** The service has begun to answer. This stops the `slowCall` clock and passes a probe. */
    public fun answered() {
        if (call.ticket and AWAITS_ANSWER == 0L) {
            call.marks = HAS_ANSWERED
            return
        }
        var ticket = call.swap(IN_USE)
        if (ticket == NO_TICKET) return
        try {
            ticket = engine.answered(ticket = ticket)
        } finally {
            call.ticket = ticket
        }
        engine.dispatchAfter { ticket }
    }

    /** Lets go of the permit, if it has not been reported. */
    override fun close(): Unit = report { engine.finish(it, ABANDONED) }

    @JvmSynthetic
    internal inline fun report(finish: (ticket: Long) -> Unit) {
        // Where this is inlined, reading a field is a call, which could overflow the stack.
        val engine = engine
        val ticket = call.swap(NO_TICKET)
        if (ticket == NO_TICKET) return
        engine.finishLaterOnOverflow(ticket) { finish(ticket) }
        cleanable?.clean()
    }

    /** It holds the engine weakly, since a listener may lead from there back to the permit. */
    internal class Unreported(val engine: WeakReference<Engine>?, ticket: Long) : Runnable {
        @Volatile
        @JvmField
        var ticket: Long = NO_TICKET

        /** Bits for the ticket that need no atomic write, since a report may as well come first. */
        @JvmField
        var marks: Long = 0

        init {
            TICKET.lazySet(this, ticket)
        }

        /** Takes the ticket, if it is still there. A lock would take twice the atomic writes. */
        fun swap(mark: Long): Long {
            while (true) {
                val seen = ticket
                if (seen == NO_TICKET) return seen
                if (seen != IN_USE && TICKET.compareAndSet(this, seen, mark)) return seen or marks
                Thread.yield()
            }
        }

        override fun run() {
            val left = swap(NO_TICKET)
            if (left != NO_TICKET) engine?.get()?.finish(left, ABANDONED)
        }

        private companion object {
            val TICKET: AtomicLongFieldUpdater<Unreported> =
                AtomicLongFieldUpdater.newUpdater(Unreported::class.java, "ticket")
        }
    }
}

private const val NO_TICKET = 0L

/** In place of a ticket while another thread marks it as answered. No ticket has this bit. */
private const val IN_USE = REJECTED
