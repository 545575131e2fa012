package caudao

import com.fasterxml.jackson.databind.ObjectMapper
import com.fasterxml.jackson.module.kotlin.jacksonObjectMapper
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.seconds

class JacksonTest : BreakerTest() {
    private val breaker = breaker().apply { fail(3) }.also { time.advance(4.seconds) }

    /** What Jackson writes, which must be the same with its module for Kotlin. */
    private fun written(value: Any): Map<*, *> = listOf(ObjectMapper(), jacksonObjectMapper())
        .map { it.readValue(it.writeValueAsString(value), Map::class.java) }.distinct().single()

    @Test
    fun `stats have plain keys`() {
        val expected = mapOf(
            "state" to "OPEN",
            "successes" to 0,
            "failures" to 3,
            "ignored" to 0,
            "rejected" to 0,
            "rejectedByReason" to RejectReason.entries.associate { it.name to 0 },
            "slow" to 0,
            "opened" to 1,
            "streak" to 0,
            "windowCalls" to 0,
            "windowFailures" to 0,
            "limit" to null,
            "inFlight" to 0,
            "retryAfterMillis" to 6000,
            "unhealthyForMillis" to 4000,
            "explanation" to mapOf(
                "text" to "3 calls failed in a row, the last with Down",
                "rule" to "CONSECUTIVE_FAILURES",
                "failures" to 3,
                "calls" to 3,
                "lastedMillis" to 0,
                "failedProbes" to 0,
                "errorType" to "Down",
                "code" to null,
                "status" to null,
            ),
        )
        assertEquals(expected, written(breaker.stats()))
    }

    @Test
    fun `so has a rejection`() {
        val rejection = assertFailsWith<CircuitOpenException> { breaker.acquire() }
        val own = written(rejection).keys - written(RuntimeException()).keys
        assertEquals(setOf<Any?>("breakerName", "reason", "retryAfterMillis", "explanation"), own)
    }
}
