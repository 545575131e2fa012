package caudao

import caudao.okhttp.Server
import caudao.okhttp.answer
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.currentTime
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import java.io.IOException
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.sql.SQLException
import java.util.concurrent.CompletableFuture
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

class FailedResultTest : BreakerTest() {
    private val http = breaker { failureOnResult = ::isHttpFailure }

    @Test
    fun `throttling that isHttpFailure finds is ignored, and retried after its hint`() = runTest {
        val breaker = breaker { failureOnResult = { isHttpFailure((it as List<*>).single()) } }
        val last = breaker.call(retries = 4, Duration.ZERO) { listOf(Reply(429, "7")) }
        assertEquals(429 to 28_000L, last.single().statusCode to currentTime)
        breaker.assertCounts(ignored = 5)
    }

    @Test
    fun `a user's own test for 429 makes it a failure, whatever was asked before`() {
        val breaker = breaker { failureOnResult = { (it as Reply).statusCode == 429 } }
        breaker.call { Reply(429).also { assertTrue(isHttpFailure(it)) } }
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `a response that is dropped for a retry is closed, and the last is not`() {
        val replies = mutableListOf<Reply>()
        http.callBlocking(retries = 2, Duration.ZERO) { Reply(503).also(replies::add) }
        assertEquals(listOf(true, true, false), replies.map { it.isClosed })
    }

    @Test
    fun `so is the stream of a JDK response`() = Server(answer(503, length = 99), "hang").use {
        val request = HttpRequest.newBuilder(URI(it.origin)).build()
        val response = HttpClient.newHttpClient().send(request, BodyHandlers.ofInputStream())
        http.call<Any>(fallback = {}) { response }
        assertEquals("closed", assertFailsWith<IOException> { response.body().read() }.message)
    }

    @Test
    fun `a fallback can read the response, which is then closed unless it is handed on`() {
        fun isClosedAfter(fallback: (Throwable) -> Any?): Boolean {
            val reply = Reply(429)
            val given = runCatching { http.call(fallback) { reply } }.getOrNull()
            assertEquals(reply.isClosed, given !== reply)
            return reply.isClosed
        }
        fun Throwable.reply() = assertIs<FailedResultException>(this).result as Reply
        assertTrue(isClosedAfter { assertFalse(it.reply().isClosed) })
        assertTrue(isClosedAfter { error("in the fallback") })
        assertFalse(isClosedAfter { it.reply() })
        assertFalse(isClosedAfter { throw it })
    }

    @Test
    fun `a result that is no response is never closed`() {
        var closed = false
        breaker { failureOnResult = { true } }.call<Any>({}) { AutoCloseable { closed = true } }
        assertFalse(closed)
    }

    @Test
    fun `if the retry is rejected, the caller gets the response still open`() = runTest {
        launch { http.trip() }
        assertFalse(http.call(retries = 1) { Reply(503, "1") }.isClosed)
        http.assertCounts(failures = 1)
    }

    @Test
    fun `if the caller is cancelled before the retry, the response is closed`() = runTest {
        val reply = Reply(503, "1")
        val call = launch { http.call<Reply>(retries = 1) { reply } }
        runCurrent()
        call.cancelAndJoin()
        assertTrue(reply.isClosed)
    }

    @Test
    fun `a failed Result is judged as its error, and is still returned`() = runTest {
        val breaker = breaker { ignoreOn = { it is IllegalStateException } }
        for (error in listOf(SQLException("taken", "23505"), IllegalStateException(), Down())) {
            val failed = Result.failure<Int>(error)
            assertSame(error, breaker.call { failed }.exceptionOrNull())
            assertSame(error, breaker.call(timeout = 1.seconds) { failed }.exceptionOrNull())
        }
        breaker.assertCounts(successes = 2, failures = 2, ignored = 2)
        assertEquals(1, breaker.call { Result.success(1) }.getOrNull())
        breaker.call { CompletableFuture.completedFuture(runCatching(::down)) }
        breaker.assertCounts(successes = 3, failures = 3, ignored = 2)
    }

    @Test
    fun `it gets the retries, and the fallback is given its error`() {
        val breaker = breaker()
        val spare = breaker.callBlocking(1, Duration.ZERO, { Result.success(it.message) }) {
            runCatching(::down)
        }
        assertEquals("down", spare.getOrNull())
        breaker.assertCounts(failures = 2)
    }

    @Test
    fun `isHttpFailure looks inside a Result, under its former name too`() {
        http.call { Result.success(Reply(503)) }
        http.assertCounts(failures = 1)
        @Suppress("DEPRECATION")
        assertTrue(caudao.okhttp.isHttpFailure(Reply(503)))
    }
}
