package caudao

import java.lang.ref.WeakReference
import java.util.concurrent.atomic.AtomicInteger
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNotNull

class CollectionTest : BreakerTest() {
    @Test
    fun `a probe whose permit is collected makes way for the next`() {
        val breaker = breaker().halfOpen()
        breaker.acquire()
        collectGarbageUntil("the permit is ignored") { breaker.stats().ignored == 1L }
        assertNotNull(breaker.tryAcquire()).success()
        assertEquals(State.CLOSED, breaker.state)
    }

    @Test
    fun `a permit that is collected after it was answered is a success`() {
        val breaker = breaker()
        breaker.acquire().answered()
        collectGarbageUntil("the permit succeeds") { breaker.stats().successes == 1L }
    }

    @Test
    fun `a reported permit has no effect on a later one`() {
        val breaker = breaker()
        val first = breaker.acquire().apply { success() }
        breaker.acquire()
        first.apply { answered() }.failure()
        collectGarbageUntil("the later permit is ignored") { breaker.stats().ignored == 1L }
        first.close()
        breaker.assertCounts(successes = 1, ignored = 1)
    }

    @Test
    fun `an owner whose method is a listener is collected, with a permit in hand`() {
        class Owner {
            val breaker = breaker().also { it.onStateChange(::hear) }
            val permit = breaker.acquire()
            var heard: Event? = null

            fun hear(event: Event) {
                heard = event
            }
        }
        fun used() = WeakReference(Owner().apply { breaker.apply { states.value }.fail(3) })
        val owner = used()
        collectGarbageUntil("the owner is collected") { owner.get() == null }
    }

    @Test
    fun `the error that opened it is let go after the event`() {
        val breaker = breaker { consecutiveFailures = 1 }
        fun reported() = WeakReference(Down().also { breaker.acquire().failure(it) })
        val error = reported()
        collectGarbageUntil("the error is collected") { error.get() == null }
        assertEquals(State.OPEN, breaker.state)
    }

    @Test
    fun `a permit outlives the last reference to its breaker`() {
        val heard = mutableListOf<State>()
        fun orphan() = breaker { consecutiveFailures = 1 }.let { breaker ->
            breaker.onStateChange { heard += it.to }
            WeakReference(breaker) to breaker.acquire()
        }
        val (breaker, permit) = orphan()
        collectGarbageUntil("the breaker is collected") { breaker.get() == null }
        // These would take the place of memory that had been freed.
        repeat(1000) { Breaker("other").forceClosed() }
        permit.failure()
        assertEquals(listOf(State.OPEN), heard)
    }

    @Test
    fun `breakers that are dropped in mid-call still report, while the collector runs`() {
        val opened = AtomicInteger()
        fun fresh() = breaker { consecutiveFailures = 1 }
            .apply { onStateChange { opened.incrementAndGet() } }
        together(2) {
            repeat(2000) { round ->
                fresh().call(fallback = { "" }) {
                    if (round % 200 == 0) System.gc()
                    down()
                }
            }
        }
        assertEquals(4000, opened.get())
    }
}
