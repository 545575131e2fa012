import caudao.Registry
import caudao.RejectedException
import caudao.okhttp.BreakerInterceptor
import caudao.okhttp.addBreakerInterceptor
import com.sun.net.httpserver.HttpServer
import okhttp3.OkHttpClient
import okhttp3.Request
import java.net.InetSocketAddress
import java.util.concurrent.TimeUnit

fun main() {
    val server = HttpServer.create(InetSocketAddress("127.0.0.1", 0), 0)
    for ((path, status) in listOf("/ok" to 200, "/down" to 503)) {
        server.createContext(path) { exchange ->
            exchange.sendResponseHeaders(status, 0)
            exchange.responseBody.use { it.write("$status".toByteArray()) }
        }
    }
    server.createContext("/slow") {}
    server.start()

    val client = OkHttpClient.Builder()
        .addBreakerInterceptor(BreakerInterceptor(Registry { consecutiveFailures = 2 }))
        .callTimeout(3, TimeUnit.SECONDS)
        .build()
    for (path in listOf("/ok", "/slow", "/down", "/ok")) {
        val request = Request.Builder().url("http://127.0.0.1:${server.address.port}$path").build()
        val result = runCatching { client.newCall(request).execute().use { it.body!!.string() } }
        val text = result.getOrElse { (it.cause as? RejectedException)?.reason ?: it.message }
        println("$path $text")
    }
    server.stop(0)
}
