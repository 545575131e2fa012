package caudao

import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.double
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.long
import org.junit.jupiter.api.DynamicTest
import org.junit.jupiter.api.TestFactory
import java.lang.ref.Reference
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import kotlin.test.fail

/** Replays `tests/scenarios`, or the folder in `CAUDAO_SCENARIOS`, through the public API. */
class ConformanceTest {
    @TestFactory
    fun `every scenario holds`(): List<DynamicTest> =
        replaying(System.getenv("CAUDAO_SCENARIOS") ?: "../../tests/scenarios") { Replay(it).run() }
}

private class Replay(private val scenario: JsonObject) {
    private val name = scenario["breaker_name"]?.text ?: "service"
    private var time = ManualClock()
    private lateinit var breaker: Breaker
    private var events = mutableListOf<Event>()
    private val permits = mutableMapOf<String, Permit>()
    private var exported = ""

    fun run() {
        runCatching { mayBeRefused(scenario) { build(scenario) } }
            .onFailure { fail("${scenario["name"]}: $it", it) }
        for (step in scenario["steps"]?.jsonArray.orEmpty().map { it.jsonObject }) {
            runCatching { repeat(step["times"].given?.int ?: 1) { take(step) } }
                .onFailure { fail("${scenario["name"]} at $step: $it", it) }
        }
        // A permit that is collected early would count as ignored.
        Reference.reachabilityFence(permits)
    }

    private fun take(step: JsonObject) {
        val permit by lazy { permits.getValue(step["permit"].text) }
        when (step["do"].text) {
            "calls" -> when (step["outcome"].text) {
                "success" -> breaker.call {}
                "failure" -> breaker.fail()
                else -> breaker.acquire().ignore()
            }
            "acquire", "start" -> permits[step["permit"].text] = breaker.acquire()
            "rejected" -> with(assertFailsWith<RejectedException> { breaker.acquire() }) {
                assertEquals(name, breakerName)
                assertEquals(step["reason"].text, "$reason")
                assertEquals(step["retry_after"].duration, retryAfter)
                assertEquals(reason == RejectReason.FULL, this is BulkheadFullException)
            }
            "success" -> permit.success()
            "failure" -> permit.failure(retryAfter = step["retry_after"].duration)
            "ignore" -> permit.ignore()
            "answered" -> permit.answered()
            "drop" -> permit.close()
            "cancel" -> permit.cancelled()
            "advance" -> time.advance(step["seconds"].duration!!)
            "trip" -> breaker.trip()
            "force_open" -> breaker.forceOpen()
            "force_closed" -> breaker.forceClosed()
            "reset" -> breaker.reset()
            "reconfigure" -> mayBeRefused(step) { breaker.reconfigure(optionsOf(step)) }
            "new_clock" -> breaker.reconfigure { clock = ManualClock().also { time = it } }
            "new_breaker" -> build(step)
            "export" -> {
                exported = breaker.exportState()
                assertTrue(exported.startsWith(step["starts_with"]?.text ?: "{"), exported)
            }
            "restore" -> mayBeRefused(step) { breaker.restoreState(step["text"]?.text ?: exported) }
            "events" -> {
                val expected = step["events"]!!.jsonArray.map { event ->
                    listOf("from", "to", "reason").map { event.jsonObject[it].text }
                }
                val heard = events.map { listOf("${it.from}", "${it.to}", "${it.reason}") }
                assertEquals(expected, heard)
                events.clear()
            }
            "expect" -> breaker.expect(step)
            else -> fail("unknown step")
        }
    }

    private fun build(holder: JsonObject) {
        breaker = Breaker(name, optionsOf(holder).clock(time))
        events = mutableListOf<Event>().apply { breaker.onStateChange(::add) }
    }

    private fun mayBeRefused(holder: JsonObject, work: () -> Unit) {
        val expected = holder["refused"] ?: return work()
        val message = assertFailsWith<IllegalArgumentException>(block = work).message!!
        for (option in (expected as? JsonObject)?.get("mentions")?.jsonArray.orEmpty()) {
            val camelCase = option.text.replace(Regex("_.")) { it.value.drop(1).uppercase() }
            assertContains(message, camelCase)
        }
    }
}

fun Breaker.expect(step: JsonObject) = (step - "do").forEach { (key, value) -> expect(key, value) }

private fun Breaker.expect(key: String, value: JsonElement) = with(stats()) {
    val counts = mapOf(
        "successes" to successes, "failures" to failures, "ignored" to ignored,
        "rejected" to rejected, "slow" to slow, "opened" to opened, "streak" to streak,
        "window_calls" to windowCalls, "window_failures" to windowFailures,
        "limit" to limit, "in_flight" to inFlight,
    )
    when (key) {
        "state" -> assertEquals(setOf(value.text), setOf("$state", "${this@expect.state}"))
        "retry_after" -> assertEquals(value.duration, retryAfter, key)
        "unhealthy_for" -> assertEquals(value.duration, unhealthyFor, key)
        "rejected_by_reason" -> value.jsonObject.forEach { (reason, count) ->
            assertEquals(count.given?.long, rejectedByReason.mapKeys { "${it.key}" }[reason])
        }
        else -> assertEquals(value.given?.long, counts.getValue(key), key)
    }
}

fun optionsOf(holder: JsonObject) = BreakerOptions().apply {
    for ((option, value) in holder["options"]!!.jsonObject) {
        when (option) {
            "consecutive_failures" -> consecutiveFailures = value.given?.int
            "failure_rate" -> failureRate = value.given?.double
            "window" -> window = value.duration
            "window_calls" -> windowCalls = value.given?.int
            "min_calls" -> minCalls = value.given?.int
            "slow_call" -> slowCall = value.duration
            "cancel_counts_after" -> cancelCountsAfter = value.duration
            "open_for" -> openFor = value.duration
            "max_open_for" -> maxOpenFor = value.duration
            "jitter" -> jitter = value.given?.double
            "max_retry_after" -> maxRetryAfter = value.duration
            "probes" -> probes = value.given?.int
            "probe_timeout" -> probeTimeout = value.duration
            "ramp_up" -> rampUp = value.duration
            "max_concurrent" -> maxConcurrent = value.given?.run {
                if (content == "auto") BreakerOptions.AUTO else int
            }
            "adaptive" -> adaptive = value.given?.boolean
            "count_throttling" -> countThrottling = value.given?.boolean
            "retry_budget" -> retryBudget = value.given?.double
            "shadow" -> shadow = value.given?.boolean
            else -> fail("unknown option $option")
        }
    }
}
