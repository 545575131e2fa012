@file:JvmName("Failures")

package caudao

import caudao.internal.FOUND_FAILURE
import caudao.internal.FOUND_THROTTLED
import caudao.internal.Findings
import caudao.internal.Tables
import caudao.internal.Throttling
import caudao.internal.ending
import caudao.internal.responseFlags

/**
 * Whether a breaker with no options takes this error, response or failed `Result` for a sign that
 * the service is in trouble. That is false of an answer such as a 404, and of throttling. It is
 * true of an error that nothing recognizes.
 */
public fun isFailure(errorOrResponse: Any?): Boolean {
    val error = errorOrResponse as? Throwable ?: (errorOrResponse as? Result<*>)?.exceptionOrNull()
        ?: return Tables.areFailure(responseFlags(errorOrResponse))
    val found = Findings(error)
    return found.rejection == null &&
        Tables.areFailure(error.ending(isUnexplained = false) or found.flags)
}

/**
 * A ready `failureOnResult`, for any client's responses: whether [result] has the status 408, or
 * 5xx except 501 and 505, or is throttled. A throttled response gets the retries and the fallback,
 * but counts against the service only with `countThrottling`.
 */
public fun isHttpFailure(result: Any?): Boolean {
    val flags = responseFlags(result)
    if (flags == FOUND_THROTTLED) Throttling.note(result)
    return flags == FOUND_THROTTLED || flags == FOUND_FAILURE
}
