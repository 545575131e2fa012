package bench

import caudao.BreakerOptions
import caudao.Registry
import caudao.okhttp.BreakerInterceptor
import okhttp3.Interceptor
import okhttp3.OkHttpClient
import okhttp3.Protocol
import okhttp3.Request
import okhttp3.Response
import okhttp3.ResponseBody.Companion.asResponseBody
import okhttp3.ResponseBody.Companion.toResponseBody
import okio.ForwardingSource
import okio.buffer
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.atomic.AtomicLong
import kotlin.time.Duration.Companion.days

/** Whole OkHttp calls, which the last interceptor answers from memory. */
internal fun requests(path: String, library: String): Subject {
    val statuses = when (path) {
        "okhttp" -> arrayOf(200)
        "okhttp-503" -> arrayOf(200, 503, 503, 503)
        else -> arrayOf(503)
    }
    // A rejected request gets no response.
    if (path == "okhttp-rejection" && library == "bare") return Subject { null }
    val request = Request.Builder().url("http://localhost/").build()
    val answer = Response.Builder().request(request).protocol(Protocol.HTTP_1_1).message("")
    val client = OkHttpClient.Builder()
        .addInterceptor(guard(library))
        .addInterceptor { answer.body("42".toResponseBody()).build() }
        .build()
    val calls = cycling(statuses) { status ->
        answer.code(status)
        client.newCall(request).execute().body.string()
    }
    return if (path == "okhttp-rejection") caught(calls) else calls
}

private fun guard(library: String): Interceptor = when (library) {
    "caudao" -> BreakerInterceptor(Registry(BreakerOptions().apply { openFor = 1.days }))
    "Resilience4j" -> theirGuard()
    "floor" -> floorGuard()
    else -> Interceptor { it.proceed(it.request()) }
}

/** It has no interceptor. This one wraps the body, as it must to see an error in it. */
private fun theirGuard(): Interceptor {
    val registry = theirRegistry { recordResult { (it as Response).code >= 500 } }
    return Interceptor { chain ->
        val origin = with(chain.request().url) { "$scheme://$host:$port" }
        registry.circuitBreaker(origin).executeSupplier { chain.proceed(chain.request()) }
            .withFollowedBody()
    }
}

/** One crossing stamps the call for a cancellation, and one reports it, once only. */
private fun floorGuard(): Interceptor {
    val breakers = ConcurrentHashMap(mapOf("localhost" to 1L))
    return Interceptor { chain ->
        val ticket = AtomicLong(breakers.getValue(chain.request().url.host) + crossJni())
        chain.proceed(chain.request()).withFollowedBody()
            .also { check(ticket.getAndSet(0) > crossJni()) }
    }
}

private fun Response.withFollowedBody(): Response {
    val source = object : ForwardingSource(body.source()) {}.buffer()
    val followed = source.asResponseBody(body.contentType(), body.contentLength())
    return newBuilder().body(followed).build()
}
