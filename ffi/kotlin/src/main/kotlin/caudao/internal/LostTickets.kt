package caudao.internal

import caudao.ffi.NativeEnding

/**
 * The tickets of calls that ran out of stack before they were reported, and so still hold their
 * slots. The next call finishes them.
 */
@PublishedApi
internal class LostTickets(private val engine: Engine) {
    /** A linked list of arrays, since even a constructor would need stack. */
    @JvmField @Volatile
    var first: Array<Any?>? = null

    /**
     * Calls no method, so it works however little stack is left. Even taking a lock can overflow,
     * so a ticket is dropped if another thread changes the list in the same instant.
     */
    @Suppress("NOTHING_TO_INLINE")
    inline fun add(ticket: Long) {
        first = arrayOf(longArrayOf(ticket), first)
    }

    /** Once [report] has finished [ticket] it must call nothing more, or that would happen twice. */
    inline fun <T> addOnOverflow(ticket: Long, report: () -> T): T = try {
        report()
    } catch (overflow: StackOverflowError) {
        add(ticket)
        throw overflow
    }

    fun finishAll() {
        while (first != null) {
            val ticket = take() ?: continue
            addOnOverflow(ticket[0]) { engine.finish(ticket[0], NativeEnding.WITHDRAWN, NO_HINT) }
        }
    }

    @Suppress("UNCHECKED_CAST")
    private fun take(): LongArray? = synchronized(this) {
        val node = first ?: return null
        first = node[1] as Array<Any?>?
        // A racing `add` may link the node again.
        (node[0] as LongArray?).also { node[0] = null }
    }
}
