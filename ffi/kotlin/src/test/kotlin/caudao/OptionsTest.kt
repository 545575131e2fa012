package caudao

import kotlinx.coroutines.test.runTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class OptionsTest : BreakerTest() {
    private fun errorMessage(work: () -> Unit) =
        assertFailsWith<IllegalArgumentException>(block = work).message

    @Test
    fun `long durations stay long`() {
        for (period in listOf((1L shl 31).milliseconds, 365.days)) {
            val breaker = breaker { openFor = period }.apply { trip() }
            assertEquals(period, assertFailsWith<RejectedException> { breaker.call {} }.retryAfter)
        }
    }

    @Test
    fun `nonsense is refused with the option, the value and the rule`() {
        assertEquals(
            "openFor must be a finite duration, got inf",
            errorMessage { breaker { openFor = Duration.INFINITE } },
        )
        assertEquals(
            "slowCall must not be negative, got -1.0",
            errorMessage { breaker { slowCall = (-1).seconds } },
        )
        assertEquals(
            "rampUp must be at most 365 days, got 86400000000.0",
            errorMessage { breaker { rampUp = 1_000_000.days } },
        )
        assertEquals("unknown option slow_call", errorMessage { breaker { off("slow_call") } })
        assertEquals(
            "duration must not be negative, got -1.0",
            errorMessage {
                time.advance((-1).seconds)
            },
        )
        assertEquals(Duration.ZERO, time.now)
    }

    @Test
    fun `a bad timeout or retry count is refused before anything runs`() = runTest {
        val breaker = breaker()
        assertFailsWith<IllegalArgumentException> { breaker.call(Duration.ZERO) {} }
        assertFailsWith<IllegalArgumentException> { breaker.call(-Duration.INFINITE) {} }
        assertFailsWith<IllegalArgumentException> { breaker.call(retries = -1) {} }
        assertFailsWith<IllegalArgumentException> { breaker.call(1, Duration.INFINITE) {} }
        breaker.assertCounts()
    }

    @Test
    fun `AUTO is for maxConcurrent alone, and the stats show the limit and the slots`() {
        for ((given, limit) in listOf(BreakerOptions.AUTO to null, 4 to 4L)) {
            val breaker = breaker { maxConcurrent = given }
            val during = breaker.call { breaker.stats() }
            assertEquals(limit to 1L, during.limit to during.inFlight)
            assertEquals(0, breaker.stats().inFlight)
        }
        assertEquals(
            "probes must be a whole number from 1 to 10000, got \"auto\"",
            errorMessage { breaker { probes = BreakerOptions.AUTO } },
        )
    }

    @Test
    fun `a bad hint leaves the permit to be reported`() {
        val breaker = breaker()
        val permit = breaker.acquire()
        assertEquals(
            "retryAfter must not be negative, got -1.0",
            errorMessage { permit.failure(retryAfter = (-1).seconds) },
        )
        permit.success()
        breaker.assertCounts(successes = 1)
    }

    @Test
    fun `reconfiguring keeps the predicates that it does not name, and all if it is refused`() {
        val breaker = breaker { ignoreOn = { it is Down } }
        breaker.reconfigure { successOn = { it is Down } }
        assertFailsWith<IllegalArgumentException> {
            breaker.reconfigure {
                ignoreOn = null
                probes = 0
            }
        }
        breaker.fail()
        breaker.assertCounts(ignored = 1)
        breaker.reconfigure { ignoreOn = null }
        breaker.fail()
        breaker.assertCounts(successes = 1, ignored = 1)
    }

    @Test
    fun `changing the options afterwards does not change the breaker`() {
        val options = BreakerOptions()
        val breaker = Breaker("service", options)
        options.ignoreOn = { true }
        breaker.reconfigure {}
        breaker.fail()
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `a null clock is the system's`() {
        val breaker = breaker { openFor = 1.days }
        breaker.reconfigure { clock = null }
        breaker.trip()
        time.advance(2.days)
        assertEquals(State.OPEN, breaker.state)
    }
}
