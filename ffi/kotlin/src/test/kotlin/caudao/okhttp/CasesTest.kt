package caudao.okhttp

import caudao.BreakerOptions
import caudao.ManualClock
import caudao.Registry
import caudao.assertCounts
import caudao.duration
import caudao.given
import caudao.objectsIn
import caudao.optionsOf
import caudao.text
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonObject
import okhttp3.Call
import okhttp3.OkHttpClient
import okhttp3.Request
import org.junit.jupiter.api.DynamicTest
import org.junit.jupiter.api.TestFactory
import java.io.File
import java.io.IOException
import java.net.Proxy
import kotlin.concurrent.thread
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.minutes
import kotlin.time.toJavaDuration

val plainClient = OkHttpClient.Builder()
    .proxy(Proxy.NO_PROXY)
    .readTimeout(1.minutes.toJavaDuration())
    .build()

fun OkHttpClient.get(url: String) = newCall(Request.Builder().url(url).build())

/** Replays `tests/http/cases.json`. */
class CasesTest {
    @TestFactory
    fun `every case holds`(): List<DynamicTest> = objectsIn(File("../../tests/http/cases.json"))
        .map { case -> DynamicTest.dynamicTest(case["name"].text) { Case(case).use { it.run() } } }
        .also { assertTrue(it.isNotEmpty(), "no cases") }
}

private class Case(case: JsonObject) : AutoCloseable {
    private val other = case["other_server"]?.let { server(it, "") }
    private val server = server(case.getValue("server"), other?.origin.orEmpty())
    private val settings = case["client"]?.jsonObject.orEmpty()
    private val expect = case.getValue("expect").jsonObject
    private val url =
        (settings["url"]?.text ?: "http://{address}/").replace("{address}", server.address)

    private val time = ManualClock()
    private val registry = Registry(
        (
            if ("options" in
                case
            ) {
                optionsOf(case)
            } else {
                BreakerOptions()
            }
            ).consecutiveFailures(1).clock(time),
    )
    private val client = plainClient.newBuilder()
        .addBreakerInterceptor(BreakerInterceptor(registry))
        .apply { settings["timeout"].duration?.let { readTimeout(it.toJavaDuration()) } }
        .build()

    private var status: Int? = null
    private var body: String? = null

    fun run() {
        assertEquals(expect["error"]?.text, send())
        assertEquals(expect["status"].given?.int, status)
        expect["body"]?.let { assertEquals(it.text, body) }
        assertEquals(emptyList(), registry.map { it.name } - server.origin)

        val breaker = registry[server.origin]
        when (expect["outcome"].text) {
            "success" -> breaker.assertCounts(successes = 1)
            "failure" -> breaker.assertCounts(failures = 1)
            else -> breaker.assertCounts(ignored = breaker.stats().ignored.coerceAtMost(1))
        }
        assertEquals(expect["open_for"].duration, breaker.stats().retryAfter)
        if ("open_for" in expect) {
            server.requests.drainPermits()
            val rejection = assertFailsWith<RejectedRequestException> { client.get(url).execute() }
            assertFalse("hunter2" in rejection.toString())
            assertEquals(0, server.requests.availablePermits())
        }
    }

    /** Says where the client's error came, if one did. */
    private fun send(): String? {
        val call = runCatching { client.get(url) }.getOrElse { return "request" }
        settings["cancel_after"].duration?.let { wait ->
            thread {
                server.awaitRequest()
                time.advance(wait)
                call.cancel()
            }
        }
        try {
            read(call)
        } catch (_: IOException) {
            return if (call.isCanceled()) "cancelled" else status?.let { "body" } ?: "request"
        }
        return null
    }

    private fun read(call: Call) = call.execute().use { response ->
        status = response.code
        when (settings["read"]?.text) {
            "nothing" -> {}
            "first_chunk" -> assertEquals("hello", response.body.source().readUtf8(5))
            else -> body = response.body.string()
        }
    }

    private fun server(script: JsonElement, other: String) = with(script.jsonObject) {
        Server(get("send")?.text.orEmpty().replace("{other}", other), get("then").text)
    }

    override fun close() = listOfNotNull(server, other).forEach { it.close() }
}
