package caudao

import caudao.ffi.NativeEnding
import caudao.internal.Engine
import caudao.internal.NO_HINT
import caudao.internal.Sentinel
import caudao.internal.hintNanos
import caudao.internal.toDuration
import caudao.internal.withoutNotices
import java.util.concurrent.TimeUnit
import kotlin.time.Duration

/**
 * Leave to make one call. Report it once, from any thread; a second report does nothing.
 *
 * A permit that is closed or collected unreported is ignored, or is a success after [answered].
 * [close] cannot see an exception, so a failure must be reported.
 */
public class Permit internal constructor(private val engine: Engine, ticket: Long) : AutoCloseable {
    private val began = engine.stamp()

    /** Null once the permit has been reported. */
    private var sentinel: Sentinel? = engine.sentinels.entrust(ticket)

    /** The service answered. */
    public fun success(): Unit = report { engine.succeed(it) }

    /**
     * The service is in trouble. If this opens the circuit, [error] is on the event, and the open
     * period is at least [retryAfter], up to `maxRetryAfter`.
     */
    @JvmSynthetic
    public fun failure(error: Throwable? = null, retryAfter: Duration? = null) {
        val hint = hintNanos(retryAfter)
        report { engine.finish(it, NativeEnding.FAILURE, hint, error) }
    }

    /** The service is in trouble. */
    public fun failure(): Unit = failure(null, null)

    /** The service is in trouble. If this opens the circuit, [error] is on the event. */
    public fun failure(error: Throwable?): Unit = failure(error, null)

    /** The service is in trouble, and has said how long to stay away. */
    public fun failure(error: Throwable?, retryAfter: Long, unit: TimeUnit): Unit =
        failure(error, unit.toDuration(retryAfter))

    /** The call says nothing about the service. */
    public fun ignore(): Unit = report { engine.finish(it, NativeEnding.IGNORE, NO_HINT) }

    /**
     * The call was cancelled and nothing says why, as with OkHttp's `isCanceled`. That is a failure
     * if it had waited `cancelCountsAfter`, and is otherwise ignored.
     */
    public fun cancelled(): Unit = report { engine.finish(it, NativeEnding.CANCELLED, began) }

    /** The service has begun to answer. This stops the `slowCall` clock and passes a probe. */
    public fun answered() {
        engine.heed(synchronized(this) { noteAnswer() })
    }

    /** [answered], for a permit that no other thread has been given. */
    @JvmSynthetic
    internal fun answeredAlone() {
        engine.heed(noteAnswer())
    }

    private fun noteAnswer(): Long {
        val sentinel = sentinel ?: return 0
        return engine.answered(sentinel.ticket).also { sentinel.ticket = it.withoutNotices }
    }

    /** Lets go of the permit, if it has not been reported. */
    override fun close(): Unit = report { engine.finish(it, NativeEnding.ABANDONED, NO_HINT) }

    @JvmSynthetic
    internal inline fun report(finish: (ticket: Long) -> Unit) {
        // It never changes back, so a second report needs no lock.
        if (sentinel == null) return
        val held = synchronized(this) { sentinel.also { sentinel = null } } ?: return
        engine.sentinels.relieve(held, finish)
    }
}
