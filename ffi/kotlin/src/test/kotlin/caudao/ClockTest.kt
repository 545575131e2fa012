package caudao

import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.currentTime
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class ClockTest : BreakerTest() {
    @Test
    fun `advance wakes states, also on a clock that was given later`() = runTest {
        val breaker = Breaker("service")
        val seen = mutableListOf<State>()
        backgroundScope.launch { breaker.states.toList(seen) }
        runCurrent()
        breaker.reconfigure { clock = time }
        breaker.trip()
        runCurrent()
        time.advance(java.time.Duration.ofSeconds(3))
        runCurrent()
        assertEquals(listOf(State.CLOSED, State.OPEN, State.HALF_OPEN), seen)
    }

    @Test
    fun `virtual time ends an open period, from when it began`() = runTest {
        val breaker = breaker { clock = ManualClock(testScheduler.timeSource) }
        delay(5.seconds)
        breaker.trip()
        delay(9_999.milliseconds)
        assertEquals(1.milliseconds, breaker.stats().retryAfter)
        breaker.states.first { it == State.HALF_OPEN }
        assertEquals(15_000, currentTime)
    }

    @Test
    fun `virtual time makes a call slow, in a registry too`() = runTest {
        val registry = registry {
            clock = ManualClock(testScheduler.timeSource)
            slowCall = 2.seconds
        }
        for (seconds in listOf(1, 3, 1)) registry["a"].call { delay(seconds.seconds) }
        assertEquals(1, registry["a"].stats().slow)
    }

    @Test
    fun `virtual time is how long a cancelled call waited`() = runTest {
        val breaker = breaker { clock = ManualClock(testScheduler.timeSource) }
        for (seconds in listOf(4, 5)) breaker.acquire().also { delay(seconds.seconds) }.cancelled()
        breaker.assertCounts(failures = 1, ignored = 1)
    }

    @Test
    fun `a clock adds its advances to its source's time`() = runTest {
        delay(10.seconds)
        val clock = ManualClock(testScheduler.timeSource)
        delay(1.seconds)
        clock.advance(2.seconds)
        assertEquals(3.seconds, clock.now)
    }
}
