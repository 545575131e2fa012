package caudao

import caudao.okhttp.BreakerInterceptor
import caudao.okhttp.Server
import caudao.okhttp.addBreakerInterceptor
import caudao.okhttp.answer
import caudao.testing.resetAll
import io.grpc.Status
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.Response
import org.slf4j.MDC
import java.lang.ref.WeakReference
import java.sql.SQLException
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletionException
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

class ExplanationTest : BreakerTest() {
    private fun Breaker.rejection() = assertFailsWith<RejectedException> { acquire() }

    private fun textAfter(error: Throwable) = breaker { consecutiveFailures = 1 }
        .apply { runCatching { call { throw error } } }.stats().explanation?.text

    @Test
    fun `the log, the event, the stats and a rejection say why, and not the message`() {
        val breaker = breaker("postgres")
        val events = breaker.events()
        val logs = logsOf {
            repeat(3) {
                time.advance(750.milliseconds)
                runCatching { breaker.call { throw SQLException("password=secret", "08006") } }
            }
        }
        val why = "3 calls failed in a row over 1.5 s, the last with SQLException (SQLSTATE 08006)"
        assertEquals("circuit \"postgres\" opened: $why; next probe in 10 s", logs.single().message)
        val rejection = breaker.rejection()
        assertEquals("circuit \"postgres\" is open: $why; retry in 10 s", rejection.message)
        val all = with(breaker) { listOf(events.single().explanation, stats().explanation) }
        for (explanation in all + rejection.explanation) {
            assertEquals(
                listOf(why, Rule.CONSECUTIVE_FAILURES, 3L, 3L, 1.5.seconds, "SQLSTATE 08006"),
                explanation!!.run { listOf("$this", rule, failures, calls, lasted, code) },
            )
        }
    }

    @Test
    fun `a log line's fields are in the MDC while it is written`() {
        var fields: Map<String, String>? = null
        logsOf(onRecord = { fields = MDC.getCopyOfContextMap() }) { breaker("{0}").fail(3) }
        val expected = mapOf(
            "caudao.breaker" to "{0}",
            "caudao.to_state" to "open",
            "caudao.failures" to "3",
            "caudao.error_type" to "Down",
            "caudao.retry_after" to "10.0",
        )
        assertEquals(expected, fields?.filterKeys { it in expected })
        assertNull(MDC.get("caudao.breaker"))
    }

    @Test
    fun `a code is found among the causes, and a future's wrapper is looked through`() {
        val unavailable = Status.UNAVAILABLE.withDescription("secret").asRuntimeException()
        assertEquals(
            "1 call failed, the last with IllegalStateException (gRPC UNAVAILABLE)",
            textAfter(IllegalStateException(unavailable)),
        )
        assertEquals("1 call failed, the last with Down", textAfter(CompletionException(Down())))
    }

    @Test
    fun `it follows failed probes, and goes when the circuit closes`() {
        val breaker = breaker { maxConcurrent = 1 }.apply { fail(3) }
        val first = breaker.rejection()
        time.advance(10.seconds)
        breaker.fail()
        assertEquals(listOf(0L, 1L), listOf(first, breaker.rejection()).map { it.probes() })
        breaker.reset()
        assertNull(breaker.stats().explanation)
        assertNull(breaker.call { breaker.rejection() }.explanation)
        breaker.forceOpen()
        assertEquals(Rule.MANUAL, breaker.rejection().explanation?.rule)
    }

    private fun RejectedException.probes() = explanation?.failedProbes

    @Test
    fun `a rejection says why even before the event is dispatched`() {
        val breaker = breaker().apply { trip() }
        var seen: Explanation? = null
        breaker.onStateChange {
            if (it.to == State.CLOSED) seen = breaker.apply { fail(3) }.rejection().explanation
        }
        breaker.reset()
        assertEquals(3, seen?.failures)
    }

    @Test
    fun `a result that is a failure gives its status`() {
        val breaker = breaker { failureOnResult = ::isHttpFailure }
        repeat(3) { breaker.call<Reply> { Reply(502) } }
        val why = breaker.stats().explanation!!
        assertEquals(502 to null, why.status to why.errorType)
    }

    @Test
    fun `when the interceptor opens on statuses, the event has the response`() {
        val interceptor = BreakerInterceptor(registry())
        val events = mutableListOf<Event>().apply { interceptor.registry.onStateChange(::add) }
        val client = OkHttpClient.Builder().addBreakerInterceptor(interceptor).build()
        Server(answer(503)).use { server ->
            repeat(3) {
                client.newCall(Request.Builder().url(server.origin).build()).execute().close()
            }
        }
        val result = assertIs<FailedResultException>(events.single().error).result
        assertEquals(503, assertIs<Response>(result).code)
        assertContains("${events.single().explanation}", "the last with HTTP 503")
    }

    @Test
    fun `a circuit that opens later, with no call at hand, names the error and lets it go`() {
        val breaker = Breaker("service") { clock = time }
        val inFlight = List(10) { breaker.acquire() }
        val errors = List(5) { WeakReference(Down().also { breaker.acquire().failure(it) }) }
        assertEquals(State.CLOSED, breaker.state)
        time.advance(2.seconds)
        assertEquals("Down", breaker.stats().explanation?.errorType)
        collectGarbageUntil("the errors are collected") { errors.all { it.get() == null } }
        inFlight.forEach(Permit::close)
    }

    private class Bug : RuntimeException("secret")

    @Test
    fun `every kind of fallback logs an unrecognized error, once for each type`() {
        val breaker = breaker().apply { forceClosed() }
        val calls = listOf<suspend () -> Any>(
            { breaker.call(fallback = {}) { throw Bug() } },
            { breaker.call(timeout = 1.seconds, fallback = {}) { throw Bug() } },
            { breaker.callAsync({ CompletableFuture.failedFuture<Int>(Bug()) }, { 0 }).join() },
            { flow<Int> { throw Bug() }.guardedBy(breaker, fallback = {}).toList() },
        )
        for (call in calls) {
            resetAll()
            breaker.forceClosed()
            val line = logsOf { repeat(2) { runBlocking { call() } } }.single().message
            assertContains(line, "\"service\" used its fallback for ExplanationTest\$Bug, ")
        }
    }

    @Test
    fun `an outage, and an error that reaches the caller, are not logged as hidden`() {
        resetAll()
        val logs = logsOf {
            breaker().call(fallback = {}) { down() }
            assertFailsWith<Bug> { breaker().call { throw Bug() } }
            assertFailsWith<Bug> { breaker().callBlocking(retries = 0) { throw Bug() } }
        }
        assertEquals(emptyList(), logs.map { it.message })
    }
}
