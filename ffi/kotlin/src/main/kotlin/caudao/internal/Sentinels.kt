package caudao.internal

import caudao.ffi.NativeEnding
import com.sun.jna.internal.Cleaner
import java.lang.ref.WeakReference
import java.util.concurrent.atomic.AtomicReferenceArray

internal const val NO_TICKET = 0L

/**
 * Holds a permit's or a future's ticket, and abandons the call if it is collected with the ticket still in it.
 * Signing up with the cleaner takes a global lock, so one sentinel serves permit after permit.
 */
internal class Sentinel(engine: Engine) {
    private val unreported = Unreported(WeakReference(engine))

    // The JDK's cleaner needs Android API 33.
    private val cleanable = Cleaner.getCleaner().register(this, unreported)

    var ticket: Long
        get() = unreported.ticket
        set(value) {
            unreported.ticket = value
        }

    fun dismiss() = cleanable.clean()

    /** It holds the engine weakly, since a listener may lead from there back to the permit. */
    private class Unreported(val engine: WeakReference<Engine>) : Runnable {
        // The cleaner reads this after a collection, which has seen every thread's writes.
        var ticket = NO_TICKET

        override fun run() {
            if (ticket != NO_TICKET) engine.get()?.finish(ticket, NativeEnding.ABANDONED, NO_HINT)
        }
    }
}

/** An engine's idle sentinels. Each thread keeps to one slot. */
internal class Sentinels(val engine: Engine) {
    private val idle = AtomicReferenceArray<Sentinel?>(THREAD_SLOTS)

    fun entrust(ticket: Long): Sentinel =
        (idle.getAndSet(threadSlot(), null) ?: Sentinel(engine)).also { it.ticket = ticket }

    /** Gives the ticket to [finish]. The caller must not use [sentinel] again. */
    inline fun relieve(sentinel: Sentinel, finish: (ticket: Long) -> Unit) {
        val lostTickets = engine.lostTickets
        val ticket = sentinel.ticket
        sentinel.ticket = NO_TICKET
        lostTickets.addOnOverflow(ticket) {
            recycle(sentinel)
            finish(ticket)
        }
    }

    fun recycle(sentinel: Sentinel) {
        val slot = threadSlot()
        // If two threads fill a slot at once, the sentinel that is lost holds no ticket.
        if (idle[slot] == null) idle.lazySet(slot, sentinel) else sentinel.dismiss()
    }
}
