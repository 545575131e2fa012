package caudao

import java.util.concurrent.CountDownLatch
import java.util.concurrent.CyclicBarrier
import java.util.concurrent.TimeUnit
import java.util.concurrent.atomic.AtomicInteger
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

class ThreadsTest : BreakerTest() {
    @Test
    fun `sixteen threads are inside together`() {
        val breaker = breaker()
        val inside = CyclicBarrier(16)
        together(16) { breaker.call { inside.await(1, TimeUnit.MINUTES) } }
        breaker.assertCounts(successes = 16)
    }

    @Test
    fun `of 100 threads as the period ends, exactly two run`() {
        val breaker = breaker { probes = 2 }
        repeat(5) {
            breaker.halfOpen()
            val decided = CountDownLatch(100)
            val ran = together(100) {
                breaker.call(fallback = { false.also { decided.countDown() } }) {
                    decided.countDown()
                    decided.await(1, TimeUnit.MINUTES)
                }
            }
            assertEquals(2, ran.count { it })
        }
    }

    @Test
    fun `calls that fail after the trip neither announce it again nor lengthen it`() {
        val breaker = breaker()
        val events = breaker.events()
        val permits = List(20) { breaker.acquire() }
        together(19) { permits[it].failure() }
        time.advance(4.seconds)
        permits.last().failure()
        assertEquals(1, events.size)
        assertEquals(6.seconds, breaker.stats().retryAfter)
    }

    @Test
    fun `20,000 forced transitions form one chain`() {
        val breaker = breaker()
        val events = mutableListOf<Event>()
        val heard = AtomicInteger()
        breaker.onStateChange {
            events += it
            heard.incrementAndGet()
        }
        val orders = listOf(breaker::trip, breaker::reset, breaker::forceOpen, breaker::forceClosed)
        together(4) { while (heard.get() < 20_000) orders.forEach { it() } }
        // Each operation dispatches other threads' events for a second at most.
        do {
            val before = heard.get()
            breaker.state
        } while (heard.get() > before)
        assertTrue(events.zipWithNext().all { (before, after) -> before.to == after.from })
        assertEquals(breaker.state, events.last().to)
    }

    @Test
    fun `under threads, every failure that opens it is on its event`() {
        val breaker = breaker { consecutiveFailures = 1 }
        val errors = mutableListOf<Throwable?>()
        breaker.onStateChange { if (it.to == State.OPEN) errors += it.error }
        together(4) {
            repeat(500) {
                breaker.call(fallback = { "" }) { down() }
                breaker.reset()
            }
        }
        assertEquals(breaker.stats().opened, errors.filterIsInstance<Down>().toSet().size.toLong())
    }

    @Test
    fun `totals are exact, and a permit that threads race to report counts once`() {
        val breaker = breaker()
        val permits = List(5000) { breaker.acquire() }
        together(4) {
            permits.forEach { it.apply { answered() }.success() }
            repeat(25_000) { breaker.call {} }
        }
        breaker.assertCounts(successes = 105_000)
    }
}
