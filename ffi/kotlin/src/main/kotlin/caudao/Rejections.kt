@file:JvmName("Rejections")

package caudao

import caudao.ffi.rejectionMessage
import caudao.internal.NativeLibrary
import caudao.internal.findCause
import caudao.internal.nanos
import caudao.internal.reason
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/**
 * A call that did not run. It is neither a failure nor a success. It is unchecked, because Spring
 * commits a transaction that ends with a checked exception.
 */
public sealed class RejectedException(
    /** The name of the breaker that rejected the call. */
    public val breakerName: String,
    @get:JvmSynthetic internal val breakerId: Long,
    private val answer: Long,
    /** Why the circuit opened, if that is why the call was rejected. */
    public val explanation: Explanation?,
) : RuntimeException() {
    /** Why it did. */
    public val reason: RejectReason get() = answer.reason

    /** The time until half-open, when the reason is [RejectReason.OPEN]. */
    @get:JvmSynthetic
    public val retryAfter: Duration? get() = answer.nanos.takeIf { it > 0 }?.nanoseconds

    /** [retryAfter] for Java. */
    public val retryAfterMillis: Long? get() = retryAfter?.inWholeMilliseconds

    // Worded on demand, because most rejections are handled without being read.
    override val message: String
        get() = NativeLibrary.use {
            rejectionMessage(breakerName, answer, explanation?.text).orEmpty()
        }
}

/** The circuit is open, half-open, forced open or ramping up. */
public class CircuitOpenException internal constructor(
    name: String,
    id: Long,
    answer: Long,
    explanation: Explanation?,
) : RejectedException(name, id, answer, explanation)

/** `maxConcurrent` calls are already in flight. */
public class BulkheadFullException internal constructor(name: String, id: Long, answer: Long) :
    RejectedException(name, id, answer, explanation = null)

/** Whether this is a breaker's rejection, or was caused by one. */
public fun Throwable.isRejection(): Boolean = findCause<RejectedException>() != null
