package caudao

import caudao.internal.ABANDONED
import caudao.internal.CANCELLED
import caudao.internal.Engine
import caudao.internal.REPORTED_FAILURE
import caudao.internal.REPORTED_IGNORED
import caudao.internal.hintNanos
import caudao.internal.toDuration
import com.sun.jna.internal.Cleaner
import java.lang.ref.WeakReference
import java.util.concurrent.TimeUnit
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
    private val call = Unreported(WeakReference(engine), ticket)

    // The JDK's cleaner needs Android API 33.
    private val cleanable = if (endsIfCollected) Cleaner.getCleaner().register(this, call) else null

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
        val answer = synchronized(this) {
            if (call.ticket == NO_TICKET) return
            engine.answered(ticket = call.ticket).also { call.ticket = it }
        }
        engine.dispatchAfter { answer }
    }

    /** Lets go of the permit, if it has not been reported. */
    override fun close(): Unit = report { engine.finish(it, ABANDONED) }

    @JvmSynthetic
    internal inline fun report(finish: (ticket: Long) -> Unit) {
        // Where this is inlined, reading a field is a call, which could overflow the stack.
        val engine = engine
        // The lock also keeps the permit from being collected until its ticket is taken.
        val ticket = synchronized(this) { call.ticket.also { call.ticket = NO_TICKET } }
        if (ticket == NO_TICKET) return
        engine.finishLaterOnOverflow(ticket) { finish(ticket) }
        cleanable?.clean()
    }

    /** It holds the engine weakly, since a listener may lead from there back to the permit. */
    internal class Unreported(val engine: WeakReference<Engine>, var ticket: Long) : Runnable {
        // The cleaner runs this after a collection, which has seen every thread's writes.
        override fun run() {
            if (ticket != NO_TICKET) engine.get()?.finish(ticket, ABANDONED)
        }
    }
}

private const val NO_TICKET = 0L
