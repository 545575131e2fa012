package caudao

import io.opentelemetry.sdk.trace.ReadableSpan
import io.opentelemetry.sdk.trace.SdkTracerProvider
import kotlin.test.Test
import kotlin.test.assertEquals

class SpansTest : BreakerTest() {
    private val tracer = SdkTracerProvider.builder().build().get("test")

    private fun eventsOf(work: () -> Unit): List<Pair<String, Map<String, Any>>> {
        val span = tracer.spanBuilder("request").startSpan()
        span.makeCurrent().use { work() }
        return (span as ReadableSpan).toSpanData().events.map { event ->
            event.name to event.attributes.asMap().mapKeys { it.key.key.removePrefix("caudao.") }
        }
    }

    @Test
    fun `a change of state shows on the span that caused it, and on no other`() {
        val breaker = breaker()
        assertEquals(emptyList(), eventsOf { breaker.fail(2) })
        val (name, attributes) = eventsOf { breaker.fail() }.single()
        val expected = mapOf(
            "breaker" to "service",
            "from_state" to "closed",
            "to_state" to "open",
            "shadow" to false,
            "failures" to 3L,
            "error_type" to "Down",
            "retry_after" to 10.0,
        )
        assertEquals("caudao.state_change", name)
        assertEquals(expected, attributes.filterKeys { it in expected })
    }

    @Test
    fun `a rejection shows, even if nothing is thrown`() {
        val breaker = breaker().apply { trip() }
        val events = eventsOf {
            breaker.call(fallback = {}) {}
            breaker.tryAcquire()
        }
        val rejected = "caudao.rejected" to mapOf(
            "breaker" to "service",
            "reason" to "open",
            "explanation" to "it was opened by hand",
        )
        assertEquals(listOf(rejected, rejected), events)
    }
}
