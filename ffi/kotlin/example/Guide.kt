package guide

import caudao.Breaker
import caudao.RejectedException
import caudao.isHttpFailure
import java.io.IOException
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.time.Duration

val client = HttpClient.newHttpClient()
val prices = Breaker("prices") { failureOnResult = ::isHttpFailure }

fun main(args: Array<String>) {
    val request = HttpRequest.newBuilder(URI(args[0])).timeout(Duration.ofSeconds(10)).build()
    repeat(6) {
        try {
            val response = prices.call { client.send(request, BodyHandlers.ofString()) }
            println("status ${response.statusCode()}")
        } catch (error: RejectedException) {
            println("rejected: ${error.explanation}")
        } catch (error: IOException) {
            println("failed: $error")
        }
    }
}
