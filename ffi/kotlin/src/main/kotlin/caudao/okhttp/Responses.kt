@file:JvmName("Responses")

package caudao.okhttp

import caudao.ffi.httpFailureStatuses
import caudao.internal.NativeLibrary
import caudao.internal.RETRY_AFTER
import okhttp3.Response
import java.util.BitSet

private val FAILURE_STATUSES by lazy {
    BitSet().apply { NativeLibrary.use { httpFailureStatuses() }.forEach { set(it.toInt()) } }
}

/**
 * A ready `failureOnResult`: whether [result] is an OkHttp response whose status is 408, 429, or
 * 5xx except 501 and 505.
 */
public fun isHttpFailure(result: Any?): Boolean =
    result is Response && FAILURE_STATUSES[result.code]

/** It takes `Any`, so that its caller can be loaded without OkHttp. */
@JvmSynthetic
internal fun okHttpRetryAfter(response: Any?): String? = (response as Response).header(RETRY_AFTER)
