package caudao

/**
 * What a fallback or an event is given in place of a [result] that is a failure. It never reaches
 * the caller: if the fallback throws it, the caller gets the result.
 */
public class FailedResultException internal constructor(
    /** If it is a response, it is closed when the fallback ends, unless the fallback returns it. */
    @Transient public val result: Any?,
    /** For a response whose status an interceptor has read. */
    @get:JvmSynthetic internal val status: Int = 0,
) : RuntimeException("the call's result is a failure", null, false, false)
