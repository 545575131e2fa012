package clients

import caudao.Breaker
import caudao.ManualClock
import caudao.Registry
import caudao.State
import caudao.isFailure
import caudao.isHttpFailure
import caudao.okhttp.BreakerInterceptor
import caudao.okhttp.addBreakerInterceptor
import com.sun.net.httpserver.HttpServer
import feign.Feign
import feign.RequestLine
import feign.Retryer
import io.ktor.client.engine.cio.CIO
import io.ktor.client.plugins.HttpTimeout
import io.ktor.client.request.get
import jakarta.ws.rs.client.ClientBuilder
import kotlinx.coroutines.future.await
import kotlinx.coroutines.reactor.awaitSingle
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeoutOrNull
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.ResponseBody
import org.apache.hc.client5.http.classic.methods.HttpGet
import org.apache.hc.client5.http.config.RequestConfig
import org.apache.hc.client5.http.impl.classic.BasicHttpClientResponseHandler
import org.apache.hc.client5.http.impl.classic.HttpClients
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder
import org.apache.hc.core5.http.io.entity.EntityUtils
import org.apache.hc.core5.util.Timeout
import org.apache.http.impl.client.BasicResponseHandler
import org.junit.jupiter.api.TestFactory
import org.springframework.http.HttpStatus
import org.springframework.http.client.JdkClientHttpRequestFactory
import org.springframework.http.client.reactive.ReactorClientHttpConnector
import org.springframework.web.client.RestClient
import org.springframework.web.client.RestTemplate
import org.springframework.web.reactive.function.client.WebClient
import org.springframework.web.server.ResponseStatusException
import reactor.netty.resources.ConnectionProvider
import retrofit2.Call
import retrofit2.Response
import retrofit2.Retrofit
import retrofit2.http.GET
import java.net.ConnectException
import java.net.InetSocketAddress
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.util.concurrent.TimeUnit.MILLISECONDS
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import io.ktor.client.HttpClient as KtorClient
import org.apache.http.client.config.RequestConfig as RequestConfig4
import org.apache.http.client.methods.HttpGet as HttpGet4
import org.apache.http.impl.client.HttpClients as HttpClients4
import reactor.netty.http.client.HttpClient as ReactorClient

interface RetrofitApi {
    @GET("/")
    suspend fun body(): ResponseBody

    @GET("/")
    suspend fun response(): Response<ResponseBody>

    @GET("/")
    fun call(): Call<ResponseBody>
}

interface FeignApi {
    @RequestLine("GET /")
    fun body(): String

    @RequestLine("GET /")
    fun response(): feign.Response
}

private class Target(val url: String, val millis: Int) {
    val timeout: java.time.Duration = java.time.Duration.ofMillis(millis.toLong())

    fun okHttp() = OkHttpClient.Builder().readTimeout(timeout).retryOnConnectionFailure(false)

    fun retrofit(client: OkHttpClient = okHttp().build()): RetrofitApi =
        Retrofit.Builder().baseUrl(url).client(client).build().create(RetrofitApi::class.java)

    fun jdkRequest(): HttpRequest = HttpRequest.newBuilder(URI(url)).timeout(timeout).build()

    fun springFactory() = JdkClientHttpRequestFactory().apply { setReadTimeout(timeout) }

    fun restClient() = RestClient.builder().requestFactory(springFactory()).build().get().uri(url)

    fun webClient(pool: ConnectionProvider = ConnectionProvider.newConnection()) =
        ReactorClient.create(pool).responseTimeout(timeout).disableRetry(true)
            .let { WebClient.builder().clientConnector(ReactorClientHttpConnector(it)) }
            .build().get().uri(url)

    suspend fun ktor(throws: Boolean) = KtorClient(CIO) {
        expectSuccess = throws
        install(HttpTimeout) { requestTimeoutMillis = millis.toLong() }
    }.use { it.get(url) }

    fun feign(): FeignApi = Feign.builder().retryer(Retryer.NEVER_RETRY)
        .options(feign.Request.Options(timeout, timeout, false))
        .target(FeignApi::class.java, url)

    fun jaxRs() = ClientBuilder.newBuilder().readTimeout(
        millis.toLong(),
        MILLISECONDS,
    ).build().target(url).request()

    fun apache() = HttpClients.custom().disableAutomaticRetries().setDefaultRequestConfig(
        RequestConfig.custom().setResponseTimeout(Timeout.of(timeout))
            .setConnectionRequestTimeout(Timeout.of(timeout)).build(),
    )

    fun apache4() = HttpClients4.custom().disableAutomaticRetries().setDefaultRequestConfig(
        RequestConfig4.custom().setSocketTimeout(
            millis,
        ).setConnectionRequestTimeout(millis).build(),
    )
}

private typealias Clients = Map<String, suspend Target.() -> Any?>

private val THROWING: Clients = mapOf(
    "Retrofit" to { retrofit().body() },
    "RestTemplate" to { RestTemplate(springFactory()).getForObject(url, String::class.java) },
    "RestClient" to { restClient().retrieve().body(String::class.java) },
    "WebClient" to { webClient().retrieve().bodyToMono(String::class.java).awaitSingle() },
    "WebClient, blocking" to { webClient().retrieve().bodyToMono(String::class.java).block() },
    "Ktor" to { ktor(throws = true) },
    "Feign" to { feign().body() },
    "JAX-RS" to { jaxRs().get(String::class.java) },
)

/** Their errors have a status, and no headers. */
private val THROWING_STATUS_ALONE: Clients = mapOf(
    "Apache 5" to
        { apache().build().use { it.execute(HttpGet(url), BasicHttpClientResponseHandler()) } },
    "Apache 4" to { apache4().build().use { it.execute(HttpGet4(url), BasicResponseHandler()) } },
)

private val RETURNING: Clients = mapOf(
    "OkHttp" to {
        okHttp().build().newCall(Request.Builder().url(url).build()).execute()
            .apply { use { body!!.string() } }
    },
    "Retrofit" to { retrofit().response() },
    "Retrofit, blocking" to { retrofit().call().execute() },
    "java.net.http" to { HttpClient.newHttpClient().send(jdkRequest(), BodyHandlers.ofString()) },
    "java.net.http, async" to {
        HttpClient.newHttpClient().sendAsync(jdkRequest(), BodyHandlers.ofString()).await()
    },
    "RestClient's entity" to {
        restClient().retrieve().onStatus({ true }) { _, _ -> }.toEntity(String::class.java)
    },
    "RestClient's response" to {
        restClient().exchange({ _, response -> response.apply { body.readAllBytes() } }, false)
    },
    "WebClient's entity" to {
        webClient().exchangeToMono { it.toEntity(String::class.java) }.awaitSingle()
    },
    "WebClient's response" to {
        webClient().exchangeToMono {
            it.bodyToMono(String::class.java).thenReturn(it)
        }.awaitSingle()
    },
    "Ktor" to { ktor(throws = false) },
    "Feign" to { feign().response() },
    "JAX-RS" to { jaxRs().get().apply { bufferEntity() } },
    "Apache 5" to {
        apache().build().executeOpen(null, HttpGet(url), null).apply {
            EntityUtils.toString(entity)
        }
    },
    "Apache 4" to
        { apache4().build().execute(HttpGet4(url)).apply { entity.content.readAllBytes() } },
)

class HttpTest {
    private fun Case.target() = Target(url, timeoutMillis)

    private fun each(clients: Clients, returnsStatus: Boolean) = clients.map { (name, send) ->
        // These run on HttpURLConnection, which hands over half a body with no error.
        val unseen = "cut off midway".takeIf { name == "Feign" || name == "JAX-RS" }
        named(
            name,
            calls("http", returnsStatus) { target().send() }.filter {
                it.displayName !=
                    unseen
            },
        )
    }

    @TestFactory
    fun `clients that throw`() = each(THROWING + THROWING_STATUS_ALONE, returnsStatus = false)

    @TestFactory
    fun `clients that return a response`() = each(RETURNING, returnsStatus = true)

    private fun serving(status: Int, use: suspend Target.() -> Unit) {
        val server = HttpServer.create(InetSocketAddress("127.0.0.1", 0), 0)
        server.createContext("/") {
            it.responseHeaders.add("Retry-After", "30")
            it.sendResponseHeaders(status, 3)
            it.responseBody.use { body -> body.write("tea".toByteArray()) }
        }
        server.start()
        try {
            runBlocking { Target("http://127.0.0.1:${server.address.port}", 30_000).use() }
        } finally {
            server.stop(0)
        }
    }

    @Test
    fun `each client's Retry-After is the hint, and makes a 403 throttling`() = serving(403) {
        for ((name, send) in THROWING.toList() + RETURNING.toList()) {
            val breaker = Breaker(name) {
                consecutiveFailures(1).countThrottling(true).clock(ManualClock())
                failureOnResult = ::isHttpFailure
            }
            runCatching { breaker.call { send() } }
            assertEquals(30.seconds, breaker.stats().retryAfter, name)
        }
    }

    @Test
    fun `waiting for a client's own pool is ignored, and gets the fallback`() = serving(200) {
        val hasty = Target(url, 300)
        val one = PoolingHttpClientConnectionManagerBuilder.create().setMaxConnPerRoute(1).build()
        val apache = hasty.apache().setConnectionManager(one).build()
        val apache4 = hasty.apache4().setMaxConnPerRoute(1).build()
        val reactor = Target(caseOf("http", "hung").url, 30_000).webClient(
            ConnectionProvider.builder(
                "one",
            ).maxConnections(1).pendingAcquireTimeout(hasty.timeout).build(),
        )
        val hung = reactor.retrieve().toBodilessEntity()
        val holders =
            listOf(apache.executeOpen(null, HttpGet(url), null), apache4.execute(HttpGet4(url)))
        val holder = hung.subscribe()
        val breaker = Breaker("pool")
        val waits = listOf(
            { apache.executeOpen(null, HttpGet(url), null) },
            { apache4.execute(HttpGet4(url)) },
            { hung.block() },
        )
        for (wait in waits) {
            assertEquals(
                "spare",
                breaker.callBlocking<Any?>(2, fallback = { "spare" }, block = wait),
            )
        }
        assertEquals(listOf(0, 0, 3), breaker.counts())
        holders.forEach { it.close() }
        holder.dispose()
    }

    @Test
    fun `Spring's own statuses are judged, and cannot hide an outage`() {
        val errors = listOf(
            ResponseStatusException(HttpStatus.NOT_FOUND),
            ResponseStatusException(HttpStatus.TOO_MANY_REQUESTS),
            ResponseStatusException(HttpStatus.BAD_GATEWAY),
            ResponseStatusException(HttpStatus.NOT_FOUND, null, ConnectException()),
        )
        assertEquals(listOf(false, false, true, true), errors.map(::isFailure))
    }

    @Test
    fun `a request that has not been sent is never a success`() {
        val breaker = Breaker("lazy")
        val target = caseOf("http", "refused").target()
        val unsent =
            listOf(target.retrofit().call(), target.webClient().retrieve().toBodilessEntity())
        for (request in unsent) {
            assertFailsWith<IllegalArgumentException> { breaker.call<Any> { request } }
        }
        assertEquals(listOf(0, 0, 2), breaker.counts())
    }

    @Test
    fun `Retrofit under withTimeout opens the circuit of an origin that has hung`() = runBlocking {
        val time = ManualClock()
        val registry = Registry { clock = time }
        val target = Target(caseOf("http", "hung").url, 30_000)
        val breaker = registry[target.url]
        repeat(120) {
            breaker.call { time.advance(20.milliseconds) }.also { time.advance(80.milliseconds) }
        }
        val client = target.okHttp().addBreakerInterceptor(BreakerInterceptor(registry))
            .addInterceptor { time.advance(2.seconds).run { it.proceed(it.request()) } }
            .build()
        repeat(5) {
            runCatching { withTimeoutOrNull(300.milliseconds) { target.retrofit(client).body() } }
            while (client.dispatcher.runningCallsCount() > 0) Thread.yield()
        }
        assertEquals(State.OPEN, breaker.state)
    }
}
