package samples

import caudao.Breaker
import caudao.BreakerOptions
import caudao.ManualClock
import caudao.Registry
import caudao.State
import caudao.assertCounts
import caudao.guardedBy
import caudao.health
import caudao.isHttpFailure
import caudao.micrometer.BreakerMetrics
import caudao.okhttp.BreakerInterceptor
import caudao.okhttp.Server
import caudao.okhttp.addBreakerInterceptor
import caudao.okhttp.answer
import caudao.parseOptions
import caudao.testing.resetAll
import com.fasterxml.jackson.databind.ObjectMapper
import io.micrometer.core.instrument.simple.SimpleMeterRegistry
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.runCurrent
import kotlinx.coroutines.test.runTest
import okhttp3.OkHttpClient
import okhttp3.Request
import org.h2.jdbcx.JdbcDataSource
import java.io.ByteArrayOutputStream
import java.io.File
import java.io.IOException
import java.io.PrintStream
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.sql.SQLException
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

// The samples of the manual and the README, with what they need to run.

private class CardDeclined : Exception()

class SamplesTest {
    private fun charge(cents: Int) = if (cents > 100) throw CardDeclined() else "paid $cents"

    private suspend fun fetchQuote(): Int = awaitCancellation()

    @Test
    fun `every sample in the manual is here`() {
        fun String.squeezed() = replace(Regex("\\s+"), " ").trim()
        val sources = listOf("kotlin/samples/SamplesTest.kt", "java/samples/JavaTest.java")
            .map { "src/test/$it" }
            .plus(listOf("example/Readme.kt", "example/Guide.kt"))
            .joinToString { File(it).readText() }
            .squeezed()
        val pages = listOf("../../docs/kotlin.md", "README.md")
        val samples = Regex("```(?:kotlin|java)\n(.*?)```", RegexOption.DOT_MATCHES_ALL)
            .findAll(pages.joinToString { File(it).readText() })
            .map { it.groupValues[1].squeezed() }
            .toList()
        assertTrue(samples.isNotEmpty())
        assertEquals(emptyList(), samples.filter { it !in sources })
    }

    @Test
    fun `the first breaker`() = Server(answer(503)).use { server ->
        val (printed, out) = ByteArrayOutputStream() to System.out
        System.setOut(PrintStream(printed))
        try {
            guide.main(arrayOf(server.origin))
        } finally {
            System.setOut(out)
        }
        val lines = "$printed".trim().lines()
        assertEquals(List(5) { "status 503" }, lines.dropLast(1))
        assertContains(lines.last(), Regex("^rejected: 5 calls failed in a row.*with HTTP 503$"))
    }

    @Test
    fun `a fallback for a response`() = Server(answer(503)).use { server ->
        val client = HttpClient.newHttpClient()
        val request = HttpRequest.newBuilder(URI(server.origin)).build()
        val prices = Breaker("prices") { failureOnResult = ::isHttpFailure }

        val response = prices.call(fallback = { null }) {
            client.send(request, BodyHandlers.ofString())
        }
        val price = response?.body() ?: "unknown"

        assertEquals("unknown", price)
        prices.assertCounts(failures = 1)
    }

    @Test
    fun calls() = runTest {
        val lastKnownPrice = 42

        val payments = Breaker("payments")
        val receipt = payments.call { charge(100) }

        val price = payments.call(timeout = 1.seconds, retries = 2, fallback = { lastKnownPrice }) {
            fetchQuote()
        }

        assertEquals("paid 100" to 42, receipt to price)
        payments.assertCounts(successes = 1, failures = 3)
    }

    @Test
    fun options() {
        val payments = Breaker("payments") {
            failureRate = 0.5
            window = 30.seconds
            slowCall = 2.seconds
            successOn = { it is CardDeclined }
        }
        payments.reconfigure { slowCall = null }

        assertFailsWith<CardDeclined> { payments.call { charge(500) } }
        payments.assertCounts(successes = 1)
    }

    @Test
    fun `a result that Kotlin would discard`() = runTest {
        val scope = this
        val payments = Breaker("payments") { failureOnResult = { it == "paid 0" } }

        scope.launch { payments.call<String> { charge(0) } }

        runCurrent()
        payments.assertCounts(failures = 1)
    }

    @Test
    fun jdbc() {
        val dataSource = JdbcDataSource().apply { setURL("jdbc:h2:mem:users;DB_CLOSE_DELAY=-1") }
        dataSource.connection.use {
            it.createStatement().execute("create table users (email varchar primary key)")
        }

        val database = Breaker("database")

        fun signUp(email: String): Boolean = try {
            database.call {
                dataSource.connection.use { connection ->
                    val insert = connection.prepareStatement("insert into users values (?)")
                    insert.setString(1, email)
                    insert.executeUpdate() == 1
                }
            }
        } catch (error: SQLException) {
            if (error.sqlState == "23505") false else throw error // the address is taken
        }

        assertEquals(listOf(true) + List(9) { false }, List(10) { signUp("ann@example.com") })
        Server(then = "refuse").use { dead ->
            dataSource.setURL("jdbc:h2:tcp://${dead.address}/users")
            assertFailsWith<SQLException> { signUp("bob@example.com") }
        }
        database.assertCounts(successes = 10, failures = 1)
    }

    @Test
    fun flows() = runTest {
        val quotes = Breaker("quotes").apply { forceOpen() }
        val livePrices = flowOf(1)
        val lastKnownPrice = 42

        val prices = livePrices.guardedBy(quotes, fallback = { emit(lastKnownPrice) })

        assertEquals(listOf(42), prices.toList())
    }

    @Test
    fun permits() {
        val payments = Breaker("payments") { consecutiveFailures = 1 }

        val permit = payments.acquire()
        permit.failure(retryAfter = 5.seconds)

        assertEquals(1, payments.stats().opened)
    }

    @Test
    fun watching() = runTest {
        val payments = Breaker("payments")
        val scope = backgroundScope
        val lines = mutableListOf<String>()
        var bannerIsVisible = false

        val subscription = payments.onStateChange { lines += "${it.from} -> ${it.to}" }
        scope.launch { payments.states.collect { bannerIsVisible = it != State.CLOSED } }

        payments.forceOpen()
        runCurrent()
        assertTrue(bannerIsVisible)
        subscription.close()
        payments.reset()
        assertEquals(listOf("closed -> forced_open"), lines)
    }

    @Test
    fun registries() {
        val lines = mutableListOf<String>()

        val tenants = Registry(maxSize = 1000) { consecutiveFailures = 3 }
        tenants.onStateChange { lines += "${it.name} is ${it.to}" }
        val receipt = tenants["acme"].call { charge(100) }

        tenants["acme"].trip()
        assertEquals(listOf("acme is open", "paid 100"), lines + receipt)
    }

    @Test
    fun overload() = runTest {
        val lastKnownPrice = 42

        val quotes = Breaker("quotes") { maxConcurrent = BreakerOptions.AUTO }
        val price = quotes.call(retries = 3, deadline = 2.seconds, fallback = { lastKnownPrice }) {
            fetchQuote()
        }

        assertEquals(42, price)
        quotes.assertCounts(failures = 1)
    }

    @Test
    fun failover() = runTest {
        suspend fun ask(name: String) = if (name == "primary") awaitCancellation() else name

        val providers = Registry()
        val answer = providers.failover(listOf("primary", "backup"), timeout = 5.seconds) { name ->
            ask(name)
        }

        assertEquals("backup", answer)
    }

    @Test
    fun `the interceptor`() = Server(answer(503)).use { server ->
        val client = OkHttpClient.Builder().addBreakerInterceptor().build()

        val request = Request.Builder().url(server.origin).build()
        repeat(5) { client.newCall(request).execute().close() }
        assertFailsWith<IOException> { client.newCall(request).execute() }
        assertEquals(5, server.requests.availablePermits())
    }

    @Test
    fun `the interceptor's options, and metrics`() = Server(answer(200)).use { server ->
        fun hasNetwork() = true
        val meterRegistry = SimpleMeterRegistry()

        val interceptor = BreakerInterceptor(
            registry = Registry { failureRate = 0.5 },
            key = { request -> request.url.host },
            isOffline = { !hasNetwork() },
        )
        val client = OkHttpClient.Builder().addBreakerInterceptor(interceptor).build()

        val metrics = BreakerMetrics().apply { bindTo(meterRegistry) }

        client.newCall(Request.Builder().url(server.origin).build()).execute().close()
        val calls = meterRegistry["caudao.calls"].tags("name", "127.0.0.1", "outcome", "success")
        assertEquals(1.0, calls.functionCounter().count())
        metrics.close()
    }

    @Test
    fun operating() {
        val orders = Breaker("orders", parseOptions(System.getenv(), prefix = "ORDERS"))
        resetAll()
        orders.trip()

        val body = ObjectMapper().writeValueAsString(health())

        assertContains(body, """"open":1,"breakers":[{"name":"orders","state":"open",""")
    }

    @Test
    fun overrides() {
        val services =
            Registry(overrides = mapOf("search" to BreakerOptions { slowCall = 1.seconds }))
        services.reconfigure { slowCall = 5.seconds }

        val limits = listOf("search", "other").map { services[it].options.slowCall }
        assertEquals(listOf(1.seconds, 5.seconds), limits)
    }

    @Test
    fun `virtual time`() {
        val payments = Breaker("payments")

        runTest {
            payments.reconfigure { clock = ManualClock(testScheduler.timeSource) }
            payments.trip()
            delay(3.seconds)
            assertEquals(State.HALF_OPEN, payments.state)
        }
    }
}
