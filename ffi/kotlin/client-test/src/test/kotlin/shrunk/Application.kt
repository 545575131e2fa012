package shrunk

import caudao.Breaker
import caudao.ManualClock
import caudao.isHttpFailure
import com.sun.net.httpserver.HttpServer
import io.grpc.ClientCall
import io.grpc.Metadata
import io.grpc.Status
import io.grpc.stub.ClientCalls
import io.ktor.client.HttpClient
import io.ktor.client.engine.cio.CIO
import io.ktor.client.request.get
import kotlinx.coroutines.runBlocking
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.ResponseBody
import retrofit2.Response
import retrofit2.Retrofit
import retrofit2.http.GET
import java.net.InetSocketAddress
import kotlin.system.exitProcess

interface Api {
    @GET("/")
    suspend fun body(): ResponseBody

    @GET("/")
    suspend fun response(): Response<ResponseBody>
}

/** It stands in for a transport, and answers that there is no such thing. */
private class NotFound : ClientCall<String, String>() {
    override fun start(listener: Listener<String>, headers: Metadata) =
        listener.onClose(Status.NOT_FOUND, Metadata())

    override fun request(count: Int) = Unit

    override fun cancel(message: String?, cause: Throwable?) = Unit

    override fun halfClose() = Unit

    override fun sendMessage(message: String) = Unit
}

/** The open period shows that both the status and the header were found. */
private suspend fun report(client: String, send: suspend () -> Any) {
    val breaker = Breaker(client) {
        consecutiveFailures(1).countThrottling(true).clock(ManualClock())
        failureOnResult = ::isHttpFailure
    }
    runCatching { breaker.call { send() } }.onFailure(Throwable::printStackTrace)
    println("$client: ${breaker.stats().retryAfter}")
}

fun main() {
    val server = HttpServer.create(InetSocketAddress("127.0.0.1", 0), 0)
    server.createContext("/") {
        it.responseHeaders.add("Retry-After", "30")
        it.sendResponseHeaders(403, -1)
        it.close()
    }
    server.start()
    try {
        runBlocking { http("http://127.0.0.1:${server.address.port}") }
        grpc()
    } catch (error: Throwable) {
        error.printStackTrace()
    }
    exitProcess(0)
}

private suspend fun http(url: String) {
    val api = Retrofit.Builder().baseUrl(url).build().create(Api::class.java)
    report("OkHttp") { OkHttpClient().newCall(Request.Builder().url(url).build()).execute() }
    report("Retrofit") { api.response() }
    report("Retrofit's error") { api.body() }
    report("Ktor") { HttpClient(CIO).get(url) }
    report("Ktor's error") { HttpClient(CIO) { expectSuccess = true }.get(url) }
}

private fun grpc() {
    val breaker = Breaker("gRPC")
    val future = breaker.call { ClientCalls.futureUnaryCall(NotFound(), "") }
    val items = breaker.call { ClientCalls.blockingServerStreamingCall(NotFound(), "") }
    check(future.isDone && breaker.stats().successes == 1L)
    runCatching { items.hasNext() }
    runCatching { breaker.call { ClientCalls.blockingUnaryCall(NotFound(), "") } }
    println("gRPC: ${breaker.stats().successes} answers")
}
