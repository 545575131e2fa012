package caudao

import caudao.ffi.NativeExplanation
import caudao.internal.spelled
import java.io.Serializable
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/** Why a circuit opened. It never holds an error's message, since that can hold secrets. */
public class Explanation internal constructor(native: NativeExplanation) : Serializable {
    /** The sentence, such as `5 calls failed in a row over 40 ms, the last with IOException`. */
    public val text: String = native.text

    /** What kind of evidence it was. */
    public val rule: Rule = Rule.entries.spelled(native.rule)

    /** The calls that failed or got no answer. */
    public val failures: Long = native.failures.toLong()

    /** The calls that those were among. */
    public val calls: Long = native.calls.toLong()

    /** The time that they covered. It is zero for a window of calls. */
    @get:JvmSynthetic
    public val lasted: Duration = native.lastedNanos.nanoseconds

    /** [lasted] for Java, and for JSON. */
    public val lastedMillis: Long get() = lasted.inWholeMilliseconds

    /** The probes that have failed since. */
    public val failedProbes: Long = native.failedProbes.toLong()

    /** The class of the last failure's error. */
    public val errorType: String? = native.errorType

    /** The last failure's code, such as `SQLSTATE 08006` or `gRPC UNAVAILABLE`. */
    public val code: String? = native.code

    /** The last failure's HTTP status. */
    public val status: Int? = native.status?.toInt()

    override fun toString(): String = text
}
