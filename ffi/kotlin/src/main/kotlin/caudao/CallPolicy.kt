package caudao

import caudao.internal.Policy
import java.time.Duration
import kotlin.time.toKotlinDuration

/**
 * For Java: the timeout, retries and deadline of a call. Each method gives a changed copy, so one
 * policy can be shared. It is checked when a call is made.
 */
public class CallPolicy private constructor(
    private val timeout: Duration?,
    private val retries: Int,
    private val retryDelay: Duration?,
    private val deadline: Duration?,
) {
    /** One attempt, for as long as it takes. */
    public constructor() : this(null, 0, null, null)

    /** Cancels an attempt of [Breaker.callAsync], which then fails with a [CallTimeoutException]. */
    public fun timeout(time: Duration): CallPolicy = CallPolicy(time, retries, retryDelay, deadline)

    /** The most attempts after the first. Only failures and throttling are retried. */
    public fun retries(count: Int): CallPolicy = CallPolicy(timeout, count, retryDelay, deadline)

    /** The longest wait before the first retry, which then doubles. */
    public fun retryDelay(time: Duration): CallPolicy = CallPolicy(timeout, retries, time, deadline)

    /** Bounds all attempts and waits together. It cannot stop an attempt that blocks. */
    public fun deadline(time: Duration): CallPolicy = CallPolicy(timeout, retries, retryDelay, time)

    /** The policy of a call that begins now. */
    @JvmSynthetic
    internal fun begin(): Policy = Policy(
        timeout?.toKotlinDuration(),
        retries,
        retryDelay?.toKotlinDuration(),
        deadline?.toKotlinDuration(),
        followsFutures = true,
    )
}
