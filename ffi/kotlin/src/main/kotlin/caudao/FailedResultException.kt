package caudao

/**
 * What a fallback is given in place of a [result] that `failureOnResult` matched. It never reaches
 * the caller: if the fallback throws it, the caller gets the result.
 */
public class FailedResultException internal constructor(
    /** If it is a response, it is closed when the fallback ends, unless the fallback returns it. */
    @Transient public val result: Any?,
) : RuntimeException("the call's result is a failure", null, false, false)
