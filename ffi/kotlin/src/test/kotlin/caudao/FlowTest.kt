package caudao

import kotlinx.coroutines.async
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.buffer
import kotlinx.coroutines.flow.emptyFlow
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.take
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.test.advanceTimeBy
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import kotlinx.coroutines.withTimeout
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds

class FlowTest : BreakerTest() {
    private val endless = flow {
        emit(1)
        awaitCancellation()
    }

    @Test
    fun `a flow is admitted each time that it is collected`() = runTest {
        val breaker = breaker().apply { trip() }
        val numbers = flowOf(1, 2).guardedBy(breaker)
        assertEquals(0, breaker.stats().rejected)
        assertFailsWith<CircuitOpenException> { numbers.toList() }
        breaker.reset()
        assertEquals(listOf(1, 2), numbers.toList())
        assertEquals(emptyList(), emptyFlow<Int>().guardedBy(breaker).toList())
        breaker.assertCounts(successes = 2)
    }

    @Test
    fun `flows that are left after an item are successes, and the first item closes it`() =
        runTest {
            val breaker = breaker().halfOpen()
            endless.guardedBy(breaker).take(1).collect { assertEquals(State.CLOSED, breaker.state) }
            repeat(500) {
                endless.guardedBy(breaker).first()
                endless.guardedBy(breaker).buffer().first()
            }
            breaker.assertCounts(successes = 1001)
        }

    @Test
    fun `the fallback stands in only before the first item`() = runTest {
        val breaker = breaker()
        val late = flow {
            emit("first")
            down()
        }
        assertFailsWith<Down> { late.guardedBy(breaker) { emit("spare") }.toList() }
        val early = flow { emit(down()) }.guardedBy(breaker) { emit(it.javaClass.simpleName) }
        assertEquals(listOf("Down", "Down", "CircuitOpenException"), List(3) { early.first() })
        breaker.assertCounts(failures = 3)
    }

    @Test
    fun `the first item stops the slow call clock`() = runTest {
        val breaker = breaker { slowCall = 1.seconds }
        flowOf(1, 2).guardedBy(breaker).collect { time.advance(1.minutes) }
        assertEquals(0, breaker.stats().slow)
        breaker.assertCounts(successes = 1)
    }

    @Test
    fun `states follows the breaker, and shows half-open without traffic`() = runTest {
        val breaker = breaker()
        val seen = mutableListOf<State>()
        backgroundScope.launch { breaker.states.toList(seen) }
        runCurrent()
        breaker.fail(3)
        runCurrent()
        breaker.trip()
        time.advance(10.seconds)
        advanceTimeBy(20.milliseconds)
        assertEquals(listOf(State.CLOSED, State.OPEN, State.HALF_OPEN), seen)
    }

    @Test
    fun `states notices a slowCall that was set after it began to wait`() = runTest {
        val breaker = breaker { consecutiveFailures = 1 }
        val opened = async { breaker.states.first { it == State.OPEN } }
        runCurrent()
        breaker.reconfigure { slowCall = 1.seconds }
        breaker.acquire().use {
            time.advance(1.seconds)
            assertEquals(State.OPEN, withTimeout(1.seconds) { opened.await() })
        }
    }

    @Test
    fun `states is right with no collector, and on the system's clock`() = runBlocking {
        assertEquals(State.HALF_OPEN, breaker().halfOpen().states.value)
        val breaker = Breaker("service") { openFor = 50.milliseconds }.apply { trip() }
        assertEquals(State.HALF_OPEN, breaker.states.first { it != State.OPEN })
    }
}
