package caudao

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.yield
import java.io.File
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.days

/** For `make stress-kotlin`, on Linux. It fixes the size of the heap, so that a native leak shows. */
class MemoryStress : BreakerTest() {
    private fun residentMegabytes(): Int {
        repeat(3) {
            System.gc()
            Thread.sleep(300)
        }
        val line = File("/proc/self/status").readLines().first { it.startsWith("VmRSS") }
        return line.filter(Char::isDigit).toInt() / 1024
    }

    /** The first rounds fill the allocator's pools and the JIT's. */
    private fun assertFlat(what: String, round: (Int) -> Unit) {
        val (resident, heap) = List(10) {
            round(it)
            residentMegabytes() to
                with(Runtime.getRuntime()) { (totalMemory() - freeMemory()) shr 20 }
        }.unzip()
        println("MB after each tenth of $what: resident $resident, heap $heap")
        assertTrue(resident.takeLast(3).min() - resident.take(4).max() < 20, "$resident")
        assertTrue(heap.takeLast(3).min() - heap.take(4).max() < 3, "$heap")
    }

    @Test
    fun `ten million calls`() {
        val breaker = breaker { failureRate(0.9).maxConcurrent(8) }
        val error = Down()
        assertFlat("10,000,000 calls") {
            repeat(250_000) {
                breaker.call {}
                breaker.call(fallback = {}) { throw error }
                breaker.acquire().success()
                breaker.acquire().close()
            }
        }
        breaker.assertCounts(successes = 5_000_000, failures = 2_500_000, ignored = 2_500_000)
    }

    @Test
    fun `timeouts that never expire, and rejections`() {
        val (healthy, open) = breaker() to breaker().apply { trip() }
        assertFlat("2,000,000 calls with a timeout") {
            runBlocking(Dispatchers.Default) {
                repeat(200_000) {
                    healthy.call(timeout = 1.days) { yield() }
                    open.call(fallback = {}) {}
                }
            }
        }
        assertEquals(healthy.stats().successes, open.stats().rejected)
    }

    @Test
    fun `breakers that are made and dropped`() = assertFlat("300,000 breakers") {
        repeat(30_000) { Breaker("dropped $it").acquire().success() }
    }

    @Test
    fun `a million keys`() {
        val registry = Registry()
        assertFlat("1,000,000 keys") { round -> repeat(100_000) { registry["$round $it"].call {} } }
        assertEquals(10_000, registry.size)
    }
}
