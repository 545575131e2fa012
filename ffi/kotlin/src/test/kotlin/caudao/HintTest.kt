package caudao

import caudao.okhttp.Server
import caudao.okhttp.answer
import caudao.okhttp.get
import caudao.okhttp.plainClient
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.util.logging.Level
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

class HintTest : BreakerTest() {
    @Test
    fun `if retryAfter throws, that is logged and the failure counts without a hint`() {
        val breaker = breaker { retryAfter = { error("in retryAfter") } }
        val logs = logsOf {
            val answer = breaker.callBlocking(9, Duration.ZERO, fallback = { "spare" }) { down() }
            assertEquals("spare", answer)
        }
        breaker.assertCounts(failures = 3)
        assertEquals(10.seconds, breaker.stats().retryAfter)
        val thrown = logs.filter { it.level == Level.SEVERE }.map { it.thrown.message }
        assertEquals(List(3) { "in retryAfter" }, thrown)
    }

    private fun assertReadsHeader(isFailure: (Any?) -> Boolean, send: (url: String) -> Any) {
        val periods = mapOf("Retry-After: 30\r\n" to 30, "Retry-After: soon\r\n" to 10, "" to 10)
        for ((header, period) in periods) {
            val breaker = breaker {
                consecutiveFailures = 1
                failureOnResult = isFailure
            }
            Server(answer(503, header), "close").use { breaker.call { send(it.origin) } }
            assertEquals(period.seconds, breaker.stats().retryAfter)
        }
    }

    @Test
    fun `an OkHttp response that is a failure gives its hint`() =
        assertReadsHeader(::isHttpFailure) { plainClient.get(it).execute().apply { close() } }

    @Test
    fun `so does a response of the JDK's client, in a future`() {
        val client = HttpClient.newHttpClient()
        assertReadsHeader({ true }) { url ->
            val request = HttpRequest.newBuilder(URI(url)).build()
            client.sendAsync(request, BodyHandlers.discarding()).apply { join() }
        }
    }
}
