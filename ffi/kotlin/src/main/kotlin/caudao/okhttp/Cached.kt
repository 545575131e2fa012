package caudao.okhttp

import caudao.internal.ClassCache
import caudao.internal.Path
import okhttp3.Interceptor
import okhttp3.OkHttpClient
import okhttp3.Response

/** OkHttp's interfaces lead from no call to its client. */
private val CLIENTS = ClassCache { call -> Path(call).thenAny("getClient") }

/** What the client's cache would have answered without the network, if anything. */
internal fun Interceptor.Chain.cachedResponse(): Response? {
    val client = CLIENTS[call().javaClass].firstOrNull()?.read(call()) as? OkHttpClient
    if (client?.cache == null || request().method != "GET") return null
    val response =
        proceed(request().newBuilder().addHeader("Cache-Control", "only-if-cached").build())
    if (response.cacheResponse != null) return response
    response.close()
    return null
}
