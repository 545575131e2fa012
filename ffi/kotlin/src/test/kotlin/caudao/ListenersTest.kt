package caudao

import caudao.ffi.NativeClockChoice
import caudao.ffi.NativeEngine
import caudao.internal.Engine
import caudao.internal.Listeners
import caudao.internal.NativeLibrary
import java.util.function.Consumer
import java.util.logging.Level
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.seconds

class ListenersTest : BreakerTest() {
    @Test
    fun `one that throws is logged, and affects neither the caller nor the others`() {
        val breaker = breaker()
        val error = StackOverflowError()
        breaker.onStateChange { throw error }
        val events = breaker.events()
        val logs = logsOf { breaker.fail(3) }
        assertSame(error, logs.single { it.level == Level.SEVERE }.thrown)
        breaker.reset()
        assertEquals(listOf(State.OPEN, State.CLOSED), events.map { it.to })
    }

    /** A real overflow here can break any class of the JDK's that it finds uninitialized. */
    @Test
    fun `a stack overflow while dispatching does not silence them`() {
        var overflows = true
        val native = NativeLibrary.use {
            object : NativeEngine("service", emptyList(), NativeClockChoice.NotGiven) {
                override fun nextEvent() =
                    if (overflows) throw StackOverflowError() else super.nextEvent()

                override fun endDispatch() =
                    if (overflows) throw StackOverflowError() else super.endDispatch()
            }
        }
        val breaker = Breaker(Engine("service", native, Listeners()), emptyMap())
        val events = breaker.events()
        breaker.trip()
        breaker.reset()
        overflows = false
        breaker.call {}
        assertEquals(listOf(State.OPEN, State.CLOSED), events.map { it.to })
    }

    @Test
    fun `one may use the breaker, and events stay in order`() {
        val breaker = breaker()
        breaker.onStateChange {
            if (it.to == State.OPEN) {
                breaker.call(fallback = {}) {}
                if (breaker.stats().rejected == 1L) breaker.forceOpen()
            }
        }
        val events = breaker.events()
        breaker.fail(3)
        assertEquals(listOf(State.OPEN, State.FORCED_OPEN), events.map { it.to })
    }

    @Test
    fun `closing removes that one subscription, even during an event`() {
        val breaker = breaker()
        var heard = 0
        val listener = Consumer<Event> { heard++ }
        lateinit var closed: Subscription
        breaker.onStateChange { closed.close() }
        closed = breaker.onStateChange(listener)
        breaker.onStateChange(listener)
        breaker.trip()
        breaker.reset()
        assertEquals(2, heard)
    }

    @Test
    fun `a refused change still announces what time has caused`() {
        val breaker = breaker().apply { trip() }
        val events = breaker.events()
        time.advance(10.seconds)
        assertFailsWith<IllegalArgumentException> { breaker.reconfigure { probes = 0 } }
        assertEquals(Reason.OPEN_ELAPSED, events.single().reason)
    }

    @Test
    fun `an outage logs one warning and one recovery`() {
        val breaker = breaker()
        val logs = logsOf {
            breaker.fail(3)
            time.advance(10.seconds)
            breaker.fail()
            time.advance(10.seconds)
            breaker.call {}
        }
        val expected = listOf(
            Level.WARNING to "circuit \"service\" opened: 3 calls failed in a row, " +
                "the last with Down; next probe in 10 s",
            Level.INFO to "circuit \"service\" is closed (probes_passed)",
        )
        assertEquals(expected, logs.map { it.level to it.message })
    }
}
