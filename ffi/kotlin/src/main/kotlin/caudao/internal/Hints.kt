package caudao.internal

import caudao.ffi.httpRetryAfterNanos
import okhttp3.Response
import java.util.Optional

internal const val RETRY_AFTER = "Retry-After"

// OkHttp is optional, and Android has no java.net.http.
private val OKHTTP_RESPONSE = runCatching { Class.forName("okhttp3.Response") }.getOrNull()
private val JDK_RESPONSE = runCatching { Class.forName("java.net.http.HttpResponse") }.getOrNull()

/** The nanoseconds in the `Retry-After` header of [result], or zero if it has none. */
internal fun responseHint(result: Any?): Long {
    val header = when {
        OKHTTP_RESPONSE?.isInstance(result) == true -> (result as Response).header(RETRY_AFTER)
        JDK_RESPONSE?.isInstance(result) == true -> jdkRetryAfter(JDK_RESPONSE, result)
        else -> null
    }
    // uniffi refuses an unpaired surrogate, which an interceptor may have put here.
    return header?.takeIf { it.none(Char::isSurrogate) }?.let(::httpRetryAfterNanos) ?: 0
}

/** A response whose headers cannot be read, such as a test's mock, has no hint. */
private fun jdkRetryAfter(type: Class<*>, response: Any?): String? = runCatching {
    val headers = type.getMethod("headers").invoke(response)
    val firstValue = headers.javaClass.getMethod("firstValue", String::class.java)
    (firstValue.invoke(headers, RETRY_AFTER) as Optional<*>).orElse(null) as String?
}.getOrNull()
