package caudao

import java.lang.ref.WeakReference
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNotSame
import kotlin.test.assertSame
import kotlin.time.Duration.Companion.seconds

class RegistryTest : BreakerTest() {
    private val Registry.names get() = map { it.name }.toSet()

    @Test
    fun `each key has one breaker, with the options as they were`() {
        val options = BreakerOptions().consecutiveFailures(1).ignoreOn(Error::class.java)
        val registry = Registry(options)
        options.consecutiveFailures(9).ignoreOn(Down::class.java)
        registry["a"].fail()
        assertFailsWith<Error> { registry["b"].call { throw Error() } }
        assertSame(registry["a"], registry["a"])
        assertEquals(listOf(State.OPEN, State.CLOSED), listOf("a", "b").map { registry[it].state })
        assertEquals(2, registry.size)
    }

    @Test
    fun `reconfiguring one breaker leaves the others alone`() {
        val registry = registry()
        registry["a"].reconfigure { ignoreOn = { true } }
        listOf("a", "b").forEach { registry[it].fail() }
        registry["a"].assertCounts(ignored = 1)
        registry["b"].assertCounts(failures = 1)
    }

    @Test
    fun `mistakes show when it is made, and a bad key evicts nothing`() {
        fun errorMessage(work: () -> Any) =
            assertFailsWith<IllegalArgumentException> { work() }.message!!
        assertContains(errorMessage { registry(maxSize = 0) }, "maxSize")
        assertContains(errorMessage { registry { probes = 0 } }, "probes")
        val registry = registry(maxSize = 1).apply { get("kept") }
        assertContains(errorMessage { registry[""] }, "name")
        assertContains(errorMessage { registry["é".repeat(513)] }, "name")
        assertContains(errorMessage { registry["\ud800"] }, "surrogate")
        assertEquals(setOf("kept"), registry.names)
    }

    @Test
    fun `a breaker that keeps being looked up or called outlasts a flood of keys`() {
        val registry = registry(maxSize = 4)
        val lookedUp = registry["looked up"]
        val called = registry["called"]
        repeat(100) {
            assertSame(lookedUp, registry["looked up"])
            repeat(2) { called.call {} }
            registry["🔌 $it"]
        }
        assertSame(called, registry["called"])
        assertEquals(4, registry.size)
    }

    @Test
    fun `a troubled breaker goes last, and a forced one never`() {
        val registry = registry(maxSize = 3)
        registry["forced"].forceOpen()
        registry["failed"].fail()
        repeat(10) { registry["key $it"] }
        assertEquals(setOf("forced", "failed", "key 9"), registry.names)
        repeat(3) { registry["forced $it"].forceClosed() }
        assertEquals(setOf("forced", "forced 0", "forced 1", "forced 2"), registry.names)
    }

    @Test
    fun `an evicted breaker still works, and is then collected`() {
        val registry = registry(maxSize = 1)
        fun evicted() = WeakReference(
            registry["a"].also {
                registry["b"]
                assertEquals("ran", it.call { "ran" })
                assertNotSame(it, registry["a"])
            },
        )
        val breaker = evicted()
        collectGarbageUntil("the breaker is collected") { breaker.get() == null }
    }

    @Test
    fun `one listener hears every breaker from now on, and may use the registry`() {
        val registry = registry()
        registry["old"].halfOpen()
        val heard = mutableListOf<String>()
        val subscription = registry.onStateChange { heard += registry["${it.name} ${it.to}"].name }
        registry["old"].call {}
        registry["new"].fail(3)
        subscription.close()
        time.advance(10.seconds)
        registry["new"].call {}
        assertEquals(listOf("old closed", "new open"), heard)
    }

    @Test
    fun `threads that race for a key get the same breaker`() {
        val registry = registry()
        together(8) { repeat(200) { registry["key $it"].call {} } }
        assertEquals(List(200) { 8L }, registry.map { it.stats().successes })
    }
}
