@file:JvmName("Clients")

package caudao.okhttp

import caudao.Registry
import caudao.RejectedException
import okhttp3.HttpUrl
import okhttp3.Interceptor
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.Response
import java.io.IOException
import java.util.function.Function
import java.util.function.Predicate

/** Adds [interceptor], and a network interceptor that lets it see each hop of a redirect. */
@JvmOverloads
public fun OkHttpClient.Builder.addBreakerInterceptor(
    interceptor: BreakerInterceptor = BreakerInterceptor(),
): OkHttpClient.Builder = addInterceptor(interceptor).addNetworkInterceptor(interceptor.hops)

/**
 * Guards every request of an OkHttp client, with one breaker for each origin. Add it with
 * [addBreakerInterceptor]. Plain `addInterceptor` works too, but then a connection that fails after
 * a redirect is held against the service that redirected, and so is an upload that fails.
 *
 * Transport errors are failures, and so are statuses 408 and 5xx except 501 and 505, and responses
 * that the registry's `failureOnResult` matches. Throttling is ignored. The caller still gets the
 * response. A request that is rejected throws a [RejectedRequestException], which is an
 * `IOException`. It never retries.
 *
 * @param key names a request's breaker, in place of `scheme://host:port`.
 * @param isOffline picks out more errors that mean that the device is offline, to be ignored.
 */
public class BreakerInterceptor @JvmOverloads constructor(
    /** Where the breakers are kept, and what gives them their options. */
    public val registry: Registry = Registry(),
    private val key: Function<Request, String>? = null,
    private val isOffline: Predicate<IOException>? = null,
) : Interceptor {
    @get:JvmSynthetic
    internal val hops: Hops = Hops(::nameFor)

    @Throws(IOException::class)
    override fun intercept(chain: Interceptor.Chain): Response = try {
        guard(chain)
    } catch (rejection: RejectedException) {
        // It may also be from a breaker in an authenticator or a later interceptor.
        throw RejectedRequestException(rejection)
    }

    private fun guard(chain: Interceptor.Chain): Response {
        check(chain.connection() == null) {
            "give a BreakerInterceptor to addBreakerInterceptor: " +
                "a network interceptor never sees a connection fail"
        }
        val request = chain.request()
        // A request for the cache alone is how an app gets by during an outage.
        if (request.cacheControl.onlyIfCached) return chain.proceed(request)
        val name = nameFor(request) ?: return chain.proceed(request)

        val call = try {
            GuardedCall(breakerNamed(name), chain.call(), isOffline)
        } catch (rejection: RejectedException) {
            return chain.cachedResponse() ?: throw rejection
        }
        try {
            val response = hops.watching(call) { chain.proceed(request) }
            val moved = response.priorResponse != null && nameFor(response.request) != name
            if (moved) call.movedAway()
            return call.received(response)
        } catch (error: Throwable) {
            throw call.threw(error)
        }
    }

    private fun nameFor(request: Request): String? =
        if (key == null) request.url.origin() else key.apply(request)

    // From `enqueue`, OkHttp throws anything but an IOException at its thread, which ends an app.
    private fun breakerNamed(name: String) = try {
        registry[name]
    } catch (error: IllegalArgumentException) {
        throw IOException("the request's key cannot name a breaker: ${error.message}", error)
    }
}

/** The core's name for an origin, or null for a host too long for DNS. OkHttp has normalized it. */
@JvmSynthetic
internal fun HttpUrl.origin(): String? = when {
    host.length > 255 -> null
    ':' in host -> "$scheme://[$host]:$port"
    else -> "$scheme://$host:$port"
}
