package caudao

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.currentTime
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import java.io.File
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertSame
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

class FailoverTest : BreakerTest() {
    private val keys = listOf("a", "b", "c")
    private val registry = registry()

    @TestFactory
    fun `every shared case holds`() =
        objectsIn(File("../../tests/failover/cases.json")).flatMap { case ->
            listOf(true, false).map { blocks ->
                dynamicTest("${case["name"].text}, blocking: $blocks") {
                    runTest { replay(case, blocks) }
                }
            }
        }

    private suspend fun replay(case: JsonObject, blocks: Boolean) {
        fun table(name: String) = case[name]!!.jsonObject.mapValues { it.value.text }
        val registry = registry { consecutiveFailures = 1 }
        val (probing, others) = table("before").entries.partition { it.value == "probing" }
        val probes = probing.map { registry[it.key].halfOpen().acquire() }
        for ((key, state) in others) {
            registry[key].run {
                if (state ==
                    "open"
                ) {
                    trip()
                } else {
                    forceOpen()
                }
            }
        }

        val tried = mutableListOf<String>()
        val thrown = mutableListOf<Throwable>()
        fun work(key: String): String {
            tried += key
            val (action, tag) = table("does").getValue(key).split(':')
            return if (action == "returns") "value:$tag" else throw Tagged(tag).also(thrown::add)
        }
        val gives = try {
            if (blocks) {
                registry.failoverBlocking(keys, ::work)
            } else {
                registry.failover(keys) {
                    work(it)
                }
            }
        } catch (error: Tagged) {
            assertSame(thrown.last(), error)
            "error:${error.tag}"
        } catch (error: FailoverException) {
            assertEquals(keys, error.errors.keys.toList())
            assertEquals(thrown.isEmpty(), error.isRejection())
            assertSame(thrown.lastOrNull() ?: error.errors["c"], error.cause)
            error.errors.values.joinToString(",", "all:") {
                if (it is RejectedException) "rejection" else (it as Tagged).tag
            }
        }
        assertEquals(case["gives"].text, gives)
        assertEquals(case["tries"].texts, tried)
        assertEquals(table("after"), table("after").mapValues { "${registry[it.key].state}" })
        probes.forEach(Permit::close)
    }

    @Test
    fun `a key is tried once, and the message has no error's own`() {
        registry["b"].trip()
        val error = assertFailsWith<FailoverException> {
            registry.failoverBlocking(listOf("a", "b", "a")) { down() }
        }
        assertEquals("no key answered: a (Down), b (CircuitOpenException)", error.message)
        registry["a"].assertCounts(failures = 1)
    }

    @Test
    fun `a spare key that is no name is refused before any call`() {
        assertFailsWith<IllegalArgumentException> { registry.failoverBlocking(listOf("a", "")) {} }
        registry["a"].assertCounts()
    }

    @Test
    fun `no keys, or a bad timeout, is refused`() = runTest {
        val errors = listOf(
            assertFailsWith<IllegalArgumentException> { registry.failover(emptyList()) {} },
            assertFailsWith<IllegalArgumentException> { registry.failover(keys, Duration.ZERO) {} },
        )
        assertEquals(
            listOf("keys", "timeout"),
            errors.map {
                it.message!!.substringBefore(" must")
            },
        )
    }

    @Test
    fun `another breaker's rejection moves on, but starts no early probe`() {
        val inner = breaker().apply { forceOpen() }
        registry["b"].trip()
        assertFailsWith<FailoverException> {
            registry.failoverBlocking(listOf("a", "b")) { inner.call {} }
        }
        assertEquals(State.OPEN, registry["b"].state)
        assertEquals(1, inner.stats().rejected)
    }

    @Test
    fun `failed results are passed over and closed`() {
        val registry = registry { failureOnResult = ::isHttpFailure }
        val replies = keys.zip(listOf(503, 429, 200).map(::Reply)).toMap()
        assertSame(replies["c"], registry.failoverBlocking(keys, replies::getValue))
        assertEquals(listOf(true, true, false), replies.values.map { it.isClosed })

        val error = assertFailsWith<FailoverException> {
            registry.failoverBlocking(listOf("a"), replies::getValue)
        }
        assertSame(replies["a"], assertIs<FailedResultException>(error.cause).result)
    }

    @Test
    fun `each key has the timeout`() = runTest {
        val answer = registry.failover(keys, 1.seconds) {
            if (it ==
                "c"
            ) {
                it
            } else {
                awaitCancellation()
            }
        }
        assertEquals("c" to 2000L, answer to currentTime)
    }

    @Test
    fun `a cancellation tries no other key`() = runTest {
        val job = launch { registry.failover(keys) { awaitCancellation() } }
        runCurrent()
        job.cancel()
        job.join()
        registry["a"].assertCounts(ignored = 1)
        registry["b"].assertCounts()
    }
}
