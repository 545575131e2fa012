@file:JvmName("Responses")

package caudao.okhttp

import caudao.ffi.httpFailureStatuses
import caudao.internal.NativeLibrary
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
