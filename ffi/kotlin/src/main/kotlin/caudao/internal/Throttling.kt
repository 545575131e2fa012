package caudao.internal

import java.util.concurrent.atomic.AtomicLong

/**
 * Tells whether `isHttpFailure` found throttling inside a user's predicate. Each finding has a
 * number, so that nothing need be cleared before the predicate is asked about a healthy result.
 */
internal object Throttling {
    class Finding(val number: Long, val hint: Long)

    private val findings = AtomicLong()
    private val latest = ThreadLocal<Finding?>()

    val count: Long get() = findings.get()

    fun note(response: Any?) =
        latest.set(Finding(findings.incrementAndGet(), responseHint(response)))

    /** What this thread has found since [count] was read. */
    fun foundSince(count: Long): Finding? = latest.get()?.takeIf { it.number > count }
}
