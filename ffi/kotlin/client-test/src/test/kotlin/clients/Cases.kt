package clients

import caudao.Breaker
import caudao.isHttpFailure
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.DynamicContainer
import org.junit.jupiter.api.DynamicTest
import java.io.File
import kotlin.test.assertEquals
import kotlin.time.Duration

// Reads and checks the cases that `tests/clients/README.md` describes.

class Case(private val fields: JsonObject) {
    private fun text(name: String) = fields.getValue(name).jsonPrimitive.content

    val protocol = text("protocol")
    val situation = text("situation")
    val verdict = text("verdict")
    val port = text("port").toInt()
    val url = "http://127.0.0.1:$port"
    val request get() = text("request")
    val command get() = (fields["request"] as JsonArray).map { it.jsonPrimitive.content }

    /** Only a hung server should ever outlast it, however busy the machine is. */
    val timeoutMillis = if (situation == "hung") 300 else 30_000
    val timeout: java.time.Duration = java.time.Duration.ofMillis(timeoutMillis.toLong())
}

private val CASES = Json.parseToJsonElement(File(System.getenv("CAUDAO_CLIENTS")).readText())
    .jsonArray.map { Case(it.jsonObject) }

fun caseOf(protocol: String, situation: String) =
    CASES.single { it.protocol == protocol && it.situation == situation }

fun Breaker.counts() = with(stats()) { listOf(successes, failures, ignored).map(Long::toInt) }

private fun cases(protocol: String, isStream: Boolean, check: suspend Case.() -> Unit) = CASES
    .filter { it.protocol == protocol && (isStream || it.situation != "error event") }
    .map { DynamicTest.dynamicTest(it.situation) { runBlocking { it.check() } } }
    .also { assertEquals(true, it.isNotEmpty(), "no cases for $protocol") }

private object Spare

/** For a client that throws. With [returnsStatus], for one whose responses need `isHttpFailure`. */
fun calls(protocol: String, returnsStatus: Boolean = false, call: suspend Case.() -> Any?) =
    cases(protocol, isStream = false) {
        val breaker = Breaker(protocol) { if (returnsStatus) failureOnResult = ::isHttpFailure }
        var last: Throwable? = null
        val result = runCatching {
            breaker.call(retries = 1, Duration.ZERO, { Spare.apply { last = it } }) { call() }
        }
        val gets = result.fold({ if (it === Spare) "fallback" else "value" }, { "error" })
        val expected = when (verdict) {
            "success" -> listOf(1, 0, 0) to "value"
            "answer" -> listOf(1, 0, 0) to if (returnsStatus) "value" else "error"
            "failure" -> listOf(0, 2, 0) to "fallback"
            else -> listOf(0, 0, 2) to "fallback"
        }
        check(expected, breaker.counts() to gets, result.exceptionOrNull() ?: last)
    }

/** For a future or a stream, which [read] guards and reads to its end. */
fun lazyCalls(protocol: String, read: suspend Case.(Breaker) -> Unit) =
    cases(protocol, isStream = true) {
        val breaker = Breaker(protocol)
        val error = runCatching { read(breaker) }.exceptionOrNull()
        val counts = when (verdict) {
            "success", "answer" -> listOf(1, 0, 0)
            "failure" -> listOf(0, 1, 0)
            else -> listOf(0, 0, 1)
        }
        check(counts to (verdict != "success"), breaker.counts() to (error != null), error)
    }

/** A client that is missing a class fails too, which must not pass for an outage. */
private fun check(expected: Any, actual: Any, error: Throwable?) {
    val causes = generateSequence(error) { it.cause }.toList()
    assertEquals(expected, actual, "$causes")
    assertEquals(emptyList(), causes.filterIsInstance<LinkageError>())
}

fun named(client: String, tests: List<DynamicTest>): DynamicContainer =
    DynamicContainer.dynamicContainer(client, tests)
