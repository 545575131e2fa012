package caudao.okhttp

import caudao.BreakerTest
import caudao.BulkheadFullException
import caudao.CircuitOpenException
import caudao.Registry
import caudao.State
import caudao.assertCounts
import caudao.collectGarbageUntil
import caudao.events
import caudao.ffi.httpOrigin
import caudao.internal.NativeLibrary
import caudao.isHttpFailure
import caudao.isRejection
import caudao.logsOf
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.suspendCancellableCoroutine
import okhttp3.Cache
import okhttp3.CacheControl
import okhttp3.Call
import okhttp3.Callback
import okhttp3.ConnectionSpec
import okhttp3.HttpUrl.Companion.toHttpUrl
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody
import okhttp3.RequestBody.Companion.asRequestBody
import okhttp3.Response
import okio.BufferedSink
import org.junit.jupiter.api.io.TempDir
import java.io.File
import java.io.FileNotFoundException
import java.io.IOException
import java.io.InterruptedIOException
import java.net.ConnectException
import java.net.InetAddress
import java.net.InetSocketAddress
import java.net.Socket
import java.net.SocketAddress
import java.net.SocketException
import java.net.UnknownHostException
import java.net.UnknownServiceException
import java.util.concurrent.TimeUnit
import javax.net.SocketFactory
import kotlin.concurrent.thread
import kotlin.coroutines.resumeWithException
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

class InterceptorTest : BreakerTest() {
    @TempDir
    lateinit var folder: File

    private val servers = mutableListOf<Server>()
    private var registry: Registry = registry()
    private val Server.breaker get() = registry[origin]

    @AfterTest
    fun stop() = servers.forEach { it.close() }

    private fun server(send: String = "", then: String = "close") =
        Server(send, then).also(servers::add)

    private fun client(
        interceptor: BreakerInterceptor = BreakerInterceptor(registry),
        configure: OkHttpClient.Builder.() -> Unit = {},
    ) = plainClient.newBuilder().addBreakerInterceptor(interceptor).apply(configure).build()

    private fun Call.text() = execute().use { it.body.string() }

    private suspend fun Call.await(): Response = suspendCancellableCoroutine { waiting ->
        waiting.invokeOnCancellation { cancel() }
        enqueue(
            object : Callback {
                override fun onFailure(call: Call, e: IOException) = waiting.resumeWithException(e)

                override fun onResponse(call: Call, response: Response) =
                    waiting.resumeWith(Result.success(response))
            },
        )
    }

    @Test
    fun `five keystrokes count for nothing, in the interceptor or around the call`() = runBlocking {
        val server = server(then = "hang")
        val around = breaker()
        repeat(5) {
            val search =
                launch(Dispatchers.IO) { around.call { client().get(server.origin).await() } }
            server.awaitRequest()
            time.advance(1.seconds)
            search.cancel()
            search.join()
        }
        collectGarbageUntil("the calls end") { server.breaker.stats().ignored == 5L }
        listOf(around, server.breaker).forEach { it.assertCounts(ignored = 5) }
    }

    @Test
    fun `a callTimeout is a failure, though it cancels the call, and keeps its usual error`() {
        for (server in listOf(server(then = "hang"), server(answer(200, length = 99), "hang"))) {
            val errors = listOf(plainClient, client()).map { client ->
                val hasty = client.newBuilder().callTimeout(300, TimeUnit.MILLISECONDS).build()
                assertFailsWith<InterruptedIOException> { hasty.get(server.origin).text() }
            }
            assertEquals(errors[0].toString(), errors[1].toString())
            server.breaker.assertCounts(failures = 1)
        }
    }

    @Test
    fun `a download that is cancelled is ignored, however long it ran`() {
        val server = server(answer(200, length = 99), "hang")
        val call = client { callTimeout(1, TimeUnit.MINUTES) }.get(server.origin)
        val response = call.execute()
        time.advance(60.seconds)
        call.cancel()
        assertFailsWith<IOException> { response.body.string() }
        server.breaker.assertCounts(ignored = 1)
    }

    @Test
    fun `an interrupted thread is ignored`() {
        val server = server(then = "hang")
        thread {
            Thread.currentThread().interrupt()
            runCatching { client().get(server.origin).text() }
        }.join()
        server.breaker.assertCounts(ignored = 1)
    }

    @Test
    fun `refused connections open it, and a rejection reaches a callback`() = runBlocking<Unit> {
        val server = server(then = "refuse")
        val events = server.breaker.events()
        val errors =
            List(3) { assertFailsWith<ConnectException> { client().get(server.origin).text() } }
        assertSame(errors.last(), events.single().error)
        val error =
            assertFailsWith<RejectedRequestException> { client().get(server.origin).await() }
        assertEquals(assertIs<CircuitOpenException>(error.rejection).message, error.message)
    }

    @Test
    fun `an outer breaker knows the interceptor's rejection`() {
        val server = server().apply { breaker.trip() }
        val outer = breaker { failureOn = { true } }
        val error = outer.call<Any>(fallback = { it }) { client().get(server.origin).text() }
        assertTrue(assertIs<IOException>(error).isRejection())
        outer.assertCounts(ignored = 1)
    }

    @Test
    fun `a rejection in a later interceptor is an IOException too`() {
        val server = server()
        val tokens = breaker().apply { trip() }
        val client = client { addInterceptor { tokens.call { it.proceed(it.request()) } } }
        assertFailsWith<RejectedRequestException> { client.get(server.origin).text() }
        server.breaker.assertCounts(ignored = 1)
    }

    /** Its sockets fail as the system's do with no route, for the addresses that are [unreachable]. */
    private fun noRouteTo(unreachable: (InetAddress) -> Boolean) = object : SocketFactory() {
        override fun createSocket() = object : Socket() {
            override fun connect(to: SocketAddress, timeout: Int) = when {
                unreachable((to as InetSocketAddress).address) ->
                    throw SocketException("Network is unreachable")
                else -> super.connect(to, timeout)
            }
        }

        override fun createSocket(host: String, port: Int) = error("unused")

        override fun createSocket(host: InetAddress, port: Int) = error("unused")

        override fun createSocket(host: String, port: Int, a: InetAddress, p: Int) = error("unused")

        override fun createSocket(to: InetAddress, port: Int, a: InetAddress, p: Int) =
            error("unused")
    }

    @Test
    fun `a device with no network is ignored, but not one that only lacks IPv6`() {
        val server = server(then = "refuse")
        val addresses = listOf("::1", "127.0.0.1").map(InetAddress::getByName)
        for (unreachable in listOf(addresses, addresses.take(1))) {
            val client = client {
                dns { addresses }
                socketFactory(noRouteTo { it in unreachable })
            }
            val url = server.origin.replace("127.0.0.1", "localhost")
            assertFailsWith<IOException> { client.get(url).text() }
        }
        registry.single().assertCounts(failures = 1, ignored = 1)
    }

    @Test
    fun `isOffline excuses errors, and what it throws is logged`() {
        val answers = mutableListOf({ true }, { false }, { error("broken") })
        val interceptor = BreakerInterceptor(registry, isOffline = { answers.removeAt(0)() })
        val client = client(interceptor) { dns { throw UnknownHostException(it) } }
        val logs = logsOf {
            repeat(3) {
                assertFailsWith<UnknownHostException> { client.get("http://localhost").text() }
            }
        }
        registry["http://localhost:80"].assertCounts(failures = 1, ignored = 2)
        assertEquals("broken", logs.single().thrown.message)
    }

    @Test
    fun `the caller's own mistakes are ignored`() {
        val server = server(answer(200))
        val tlsOnly = client { connectionSpecs(listOf(ConnectionSpec.MODERN_TLS)) }
        assertFailsWith<UnknownServiceException> { tlsOnly.get(server.origin).text() }
        val buggy = client { addInterceptor { error("bug") } }
        assertFailsWith<IllegalStateException> { buggy.get(server.origin).text() }
        val upload = Request.Builder().url(server.origin).post(File(folder, "no").asRequestBody())
        assertFailsWith<FileNotFoundException> { client().newCall(upload.build()).text() }
        server.breaker.assertCounts(ignored = 3)
    }

    private fun Server.post(length: Long = -1, write: (BufferedSink) -> Unit): String {
        val body = object : RequestBody() {
            override fun contentType() = null

            override fun contentLength() = length

            override fun writeTo(sink: BufferedSink) = write(sink)
        }
        return client().newCall(Request.Builder().url(origin).post(body).build()).text()
    }

    @Test
    fun `an upload whose source fails, or has the wrong length, is ignored`() {
        val server = server(then = "hang")
        val error = IOException("the disk failed")
        assertSame(error, assertFailsWith<IOException> { server.post { throw error } })
        for (text in listOf("short", "far too long")) {
            assertFailsWith<IOException> { server.post(length = 8) { it.writeUtf8(text) } }
        }
        server.breaker.assertCounts(ignored = 3)
    }

    @Test
    fun `an upload is sent whole, and one whose connection breaks is a failure`() {
        val healthy = server(answer(200), "hang")
        assertEquals("hello", healthy.post(length = 5) { it.writeUtf8("whole") })
        assertEquals("hello", healthy.post(length = 5) { it.writeUtf8("whole").close() })
        healthy.breaker.assertCounts(successes = 2)

        val broken = server(then = "reset")
        assertFailsWith<IOException> { broken.post { while (true) it.write(ByteArray(65_536)) } }
        broken.breaker.assertCounts(failures = 1)
    }

    @Test
    fun `failureOnResult adds to the statuses, and isHttpFailure changes nothing`() {
        fun outcomes(predicate: (Any?) -> Boolean) = listOf(200, 404, 429, 503).map { status ->
            registry = registry { failureOnResult = predicate }
            val server = server(answer(status))
            assertEquals("hello", client().get(server.origin).text())
            with(server.breaker.stats()) { listOf(successes, failures, ignored).indexOf(1) }
        }.map { "SFI"[it] }.joinToString("")
        assertEquals("SFIF", outcomes { (it as Response).code == 404 })
        assertEquals("SSFF", outcomes { (it as Response).code == 429 })
        assertEquals("SSIF", outcomes(::isHttpFailure))
        assertEquals("IIIF", outcomes { error("broken") })
    }

    @Test
    fun `once it knows its service, it sees a hang behind a coroutine's deadline`() {
        registry = Registry { clock = time }
        val server = server(then = "hang")
        repeat(120) {
            server.breaker.call {}
            time.advance(0.1.seconds)
        }
        // To OkHttp, that deadline is a cancellation like any other.
        val call = client().get(server.origin)
        thread {
            server.awaitRequest()
            time.advance(2.seconds)
            call.cancel()
        }
        assertFailsWith<IOException> { call.execute() }
        server.breaker.assertCounts(successes = 120, failures = 1)
    }

    @Test
    fun `successOn cannot make a mistake count, but failureOn can`() {
        val server = server(answer(200))
        server.breaker.reconfigure { successOn = { true } }
        val buggy = client { addInterceptor { error("bug") } }
        assertFailsWith<IllegalStateException> { buggy.get(server.origin).text() }
        server.breaker.reconfigure { off("successOn").failureOn = { true } }
        assertFailsWith<IllegalStateException> { buggy.get(server.origin).text() }
        server.breaker.assertCounts(failures = 1, ignored = 1)
    }

    @Test
    fun `the registry's filters apply to errors`() {
        registry = registry { successOn = { it is ConnectException } }
        val server = server(then = "refuse")
        assertFailsWith<ConnectException> { client().get(server.origin).text() }
        server.breaker.assertCounts(successes = 1)
    }

    @Test
    fun `headers pass a probe and stop the slow call clock, and the body holds a slot`() {
        registry = registry { slowCall(1, TimeUnit.SECONDS).maxConcurrent(1) }
        val server = server(answer(200))
        server.breaker.halfOpen()
        client().get(server.origin).execute().use {
            assertEquals(State.CLOSED, server.breaker.state)
        }
        client().get(server.origin).execute().use {
            time.advance(5.seconds)
            val error = assertFailsWith<IOException> { client().get(server.origin).text() }
            assertIs<BulkheadFullException>(error.cause)
        }
        assertEquals("hello", client().get(server.origin).text())
        assertEquals(0, server.breaker.stats().slow)
        server.breaker.assertCounts(successes = 3)
    }

    @Test
    fun `a response that is never closed is a success once it is collected`() {
        val server = server(answer(200))
        thread { client().get(server.origin).execute() }.join()
        collectGarbageUntil("it succeeds") { server.breaker.stats().successes == 1L }
    }

    @Test
    fun `the cache proves nothing, and still answers during an outage`() {
        val server = server(answer(200, "Cache-Control: max-age=600\r\n"))
        Cache(folder, 100_000).use { cache ->
            val client = client { cache(cache) }
            client.get(server.origin).text()
            server.breaker.halfOpen()
            client.get(server.origin).text()
            assertEquals(State.HALF_OPEN, server.breaker.state)

            server.breaker.forceOpen()
            val cached = Request.Builder().url(server.origin).cacheControl(CacheControl.FORCE_CACHE)
            assertEquals("hello", client.newCall(cached.build()).text())
            assertEquals("hello", client.get(server.origin).text())
            assertFailsWith<RejectedRequestException> { client.get("${server.origin}/new").text() }
        }
        assertEquals(1, server.requests.availablePermits())
        server.breaker.assertCounts(successes = 1, ignored = 1)
    }

    @Test
    fun `a key joins origins, across a redirect too, and a bad one is an IOException`() {
        val moved = server(answer(302, "Location: ${server(answer(503)).origin}\r\n"))
        client(BreakerInterceptor(registry, key = { "payments" })).get(moved.origin).text()
        registry["payments"].assertCounts(failures = 1)

        val nameless = client(BreakerInterceptor(registry, key = { "" }))
        assertContains(
            assertFailsWith<IOException> {
                nameless.get(moved.origin).text()
            }.message!!,
            "key",
        )
    }

    @Test
    fun `a redirect to a dead origin is a success for the first`() {
        val moved = server(answer(302, "Location: ${server(then = "refuse").origin}\r\n"))
        assertFailsWith<ConnectException> { client().get(moved.origin).text() }
        moved.breaker.assertCounts(successes = 1)
    }

    @Test
    fun `with addInterceptor alone, another origin's status is still not the first's`() {
        val moved = server(answer(302, "Location: ${server(answer(503)).origin}\r\n"))
        plainClient.newBuilder().addInterceptor(BreakerInterceptor(registry)).build()
            .get(moved.origin).text()
        moved.breaker.assertCounts(successes = 1)
    }

    @Test
    fun `an origin has the name that the core gives it`() {
        val urls = listOf(
            "http://user:secret@LOCALHOST/path?query",
            "https://localhost",
            "https://localhost:80",
            "http://[0:0:0:0:0:0:0:1]:8080",
            "http://cầu-dao.example",
        ).map { it.toHttpUrl() }
        for (url in urls) {
            val expected = NativeLibrary.use {
                httpOrigin(url.scheme, url.host, url.port.toUShort())
            }
            assertEquals(expected, url.origin())
        }
    }

    @Test
    fun `as a network interceptor it says what is wrong`() {
        val client = plainClient.newBuilder().addNetworkInterceptor(BreakerInterceptor()).build()
        val error = assertFailsWith<IllegalStateException> { client.get(server().origin).text() }
        assertContains(error.message!!, "addBreakerInterceptor")
    }

    @Test
    fun `isHttpFailure reads the responses of a plain call, and is false of anything else`() {
        assertEquals(emptyList(), listOf(null, 503, "503", IOException()).filter(::isHttpFailure))
        val breaker = breaker { failureOnResult = ::isHttpFailure }
        for (status in listOf(404, 503)) {
            breaker.call { plainClient.get(server(answer(status)).origin).execute() }.close()
        }
        breaker.assertCounts(successes = 1, failures = 1)
    }
}
