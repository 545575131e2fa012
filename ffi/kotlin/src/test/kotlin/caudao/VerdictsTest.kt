package caudao

import org.springframework.dao.EmptyResultDataAccessException
import org.springframework.jdbc.CannotGetJdbcConnectionException
import java.io.File
import java.lang.ref.WeakReference
import java.net.ConnectException
import java.net.MalformedURLException
import java.net.URLClassLoader
import java.sql.SQLException
import java.sql.SQLIntegrityConstraintViolationException
import java.sql.SQLTransientConnectionException
import java.util.concurrent.CancellationException
import java.util.concurrent.ExecutionException
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertSame
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

/** The real clients are in `client-test`. These are the shapes that could mislead. */
class VerdictsTest : BreakerTest() {
    private open class HttpError(open val statusCode: Int, cause: Throwable? = null) :
        Exception(cause)

    private class WithHeaders(val status: Int, val headers: Map<String, List<String>>) : Exception()

    class Unloadable : Exception() {
        val statusCode = 404
    }

    private fun assertVerdict(expected: String, vararg errors: Throwable) =
        errors.forEach { error ->
            val breaker = breaker()
            var attempts = 0
            val result = runCatching {
                breaker.callBlocking(1, Duration.ZERO, fallback = {
                    it
                }) { throw error.also { attempts++ } }
            }
            assertSame(error, result.getOrElse { it })
            val verdict = with(breaker.stats()) {
                when {
                    successes == 1L && result.isFailure -> "answer"
                    failures == 2L && result.isSuccess -> "failure"
                    ignored == 2L && result.isSuccess -> "throttled"
                    ignored == 1L -> if (result.isSuccess) "pool full" else "caller's own"
                    else -> "nonsense after $attempts attempts"
                }
            }
            assertEquals(expected, verdict, error.javaClass.name)
            assertEquals(expected == "failure", isFailure(error))
        }

    @Test
    fun `a number is a status only where its name or its headers say so`() {
        class Exited(val status: Int, val code: Int) : Exception()
        assertVerdict("answer", HttpError(404), WithHeaders(404, emptyMap()))
        assertVerdict("failure", Exited(404, 404), HttpError(-1), HttpError(65_536 + 404))
        assertVerdict("failure", IllegalArgumentException(), NoSuchElementException("no value"))
    }

    @Test
    fun `a 403 is throttling only with a Retry-After that can be read`() {
        fun forbidden(header: String) = WithHeaders(403, mapOf("Retry-After" to listOf(header)))
        assertVerdict("throttled", forbidden("0"))
        assertVerdict("answer", forbidden("soon"), forbidden("\uD800"), forbidden("x".repeat(9999)))
    }

    @Test
    fun `an answer cannot hide a transport error, and is seen through a wrapper`() {
        assertVerdict("failure", HttpError(404, ConnectException()), HttpError(429, Down()))
        assertVerdict("answer", ExecutionException(HttpError(404)))
        assertVerdict("caller's own", RuntimeException(MalformedURLException()))
    }

    @Test
    fun `the hint is found among the causes, unless retryAfter is given`() {
        val error = Exception(WithHeaders(503, mapOf("Retry-After" to listOf("30"))))
        for ((hook, period) in listOf(null to 30, { _: Throwable -> null } to 10)) {
            val breaker = breaker { consecutiveFailures(1).retryAfter = hook }
            runCatching { breaker.call { throw error } }
            assertEquals(period.seconds, breaker.stats().retryAfter)
        }
    }

    @Test
    fun `a getter that throws changes nothing for the caller`() {
        val status = object : HttpError(404) {
            override val statusCode: Int get() = throw StackOverflowError()
        }
        val cause = object : Exception() {
            override val cause: Throwable get() = error("broken")
        }
        val message = object : SQLTransientConnectionException() {
            override val message: String get() = error("broken")
        }
        assertVerdict("failure", status, cause, message)
        val header = object : HttpError(404) {
            fun header(name: String): String = error("no $name")
        }
        assertVerdict("answer", header)
    }

    @Test
    fun `a SQLSTATE says more than a class, and MySQL's number more than a vague state`() {
        assertVerdict(
            "answer",
            SQLException("taken", "23505"),
            SQLIntegrityConstraintViolationException(),
            SQLTransientConnectionException("raised by a trigger", "45000", 1644),
            SQLException("lock wait timeout", "HY000", 1205),
            EmptyResultDataAccessException(1),
        )
        assertVerdict("throttled", SQLException("too many for this user", "42000", 1226))
        assertVerdict("failure", SQLException(), SQLException("another vendor's", "72000", 1062))
    }

    @Test
    fun `a pool's timeout is our own only while the database is reachable`() {
        fun timeout(active: Int, cause: SQLException? = null) = SQLTransientConnectionException(
            "pool - Connection is not available, request timed out after 250ms " +
                "(total=$active, active=$active, idle=0, waiting=0)",
            cause?.sqlState,
            cause,
        )
        assertVerdict("pool full", timeout(10), CannotGetJdbcConnectionException("", timeout(10)))
        assertVerdict("failure", timeout(0), timeout(1, SQLException("bad password", "28P01")))
    }

    @Test
    fun `isFailure is false of whatever does not count against the service`() {
        val rejection = runCatching { breaker().apply { trip() }.acquire() }
        val values = listOf(null, 503, "503", Result.success(1), rejection, CancellationException())
        assertEquals(emptyList(), values.filter(::isFailure))
        assertEquals(listOf(503), listOf(200, 404, 429, 503).filter { isFailure(Reply(it)) })
    }

    @Test
    fun `an error's class can be unloaded`() {
        fun used(): WeakReference<ClassLoader> {
            val loader = URLClassLoader(arrayOf(File("target/test-classes").toURI().toURL()), null)
            val type = loader.loadClass(Unloadable::class.java.name)
            assertFalse(isFailure(type.getConstructor().newInstance()))
            return WeakReference(loader)
        }
        val loader = used()
        collectGarbageUntil("the loader is collected") { loader.get() == null }
    }
}
