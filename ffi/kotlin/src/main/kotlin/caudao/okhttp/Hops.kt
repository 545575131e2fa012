package caudao.okhttp

import caudao.internal.RETRY_AFTER
import okhttp3.Interceptor
import okhttp3.Request
import okhttp3.Response

/** A network interceptor, for what happens on the wire before [BreakerInterceptor] can see it. */
internal class Hops(private val nameFor: (Request) -> String?) : Interceptor {
    // OkHttp runs a call's interceptors on one thread. A tag would cost a copy of each request.
    private val current = ThreadLocal<GuardedCall?>()

    inline fun watching(call: GuardedCall, proceed: () -> Response): Response {
        // An authenticator may make a call of its own.
        val outer = current.get()
        current.set(call)
        try {
            return proceed()
        } finally {
            current.set(outer)
        }
    }

    override fun intercept(chain: Interceptor.Chain): Response {
        val request = chain.request()
        val response = chain.proceed(request.withWatchedBody())
        val target = response.header("Location")?.takeIf { response.isRedirect }
            ?.let(request.url::resolve)
            ?: return response.withReadableHint()
        if (nameFor(request.newBuilder().url(target).build()) != nameFor(request)) {
            current.get()?.movedAway()
        }
        return response
    }

    /** A duplex body goes on writing after `writeTo` has returned, so it is left alone. */
    private fun Request.withWatchedBody(): Request {
        val body = body?.takeUnless { it.isDuplex() } ?: return this
        return newBuilder().method(method, Upload(body, current.get() ?: return this)).build()
    }

    /** OkHttp throws a `NumberFormatException` at a `Retry-After` that no `Int` can hold. */
    private fun Response.withReadableHint(): Response {
        val hint = header(RETRY_AFTER)
        if (hint.isNullOrEmpty() || hint.any { it !in '0'..'9' } || hint.toIntOrNull() != null) {
            return this
        }
        return newBuilder().header(RETRY_AFTER, "${Int.MAX_VALUE}").build()
    }
}
