package clients

import caudao.Breaker
import caudao.ManualClock
import caudao.Registry
import caudao.State
import caudao.grpc.BreakerClientInterceptor
import caudao.isRejection
import io.grpc.CallOptions
import io.grpc.Channel
import io.grpc.ClientInterceptors
import io.grpc.Context
import io.grpc.ManagedChannel
import io.grpc.ManagedChannelBuilder
import io.grpc.Metadata
import io.grpc.MethodDescriptor
import io.grpc.MethodDescriptor.MethodType
import io.grpc.Status
import io.grpc.stub.ClientCalls
import io.grpc.stub.MetadataUtils
import io.grpc.stub.StreamObserver
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.DynamicTest
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.Timeout
import java.io.File
import java.io.IOException
import java.io.InputStream
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CountDownLatch
import java.util.concurrent.TimeUnit.MILLISECONDS
import java.util.concurrent.TimeUnit.MINUTES
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertNotSame
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds
import io.grpc.kotlin.ClientCalls as Coroutines

// Replays the cases that `tests/grpc/README.md` describes. Generated stubs make these same calls.

private object Raw : MethodDescriptor.Marshaller<String> {
    override fun stream(value: String) = value.byteInputStream()

    override fun parse(stream: InputStream) = stream.readBytes().decodeToString()
}

private val METHODS = mapOf(
    "Unary" to MethodType.UNARY,
    "ServerStream" to MethodType.SERVER_STREAMING,
    "ClientStream" to MethodType.CLIENT_STREAMING,
    "TwoWay" to MethodType.BIDI_STREAMING,
).mapValues { (name, type) ->
    MethodDescriptor.newBuilder(Raw, Raw).setFullMethodName("play/$name").setType(type).build()
}

private val PLAYS = Json.parseToJsonElement(File(System.getenv("CAUDAO_GRPC")).readText())
    .jsonArray.map { it.jsonObject }

private fun JsonObject.text(name: String) = get(name)?.jsonPrimitive?.content

private fun JsonObject.calls() = getValue("calls").jsonArray.map { it.jsonObject }

private fun Channel.playing(script: String): Channel {
    val headers = Metadata()
    headers.put(Metadata.Key.of("script", Metadata.ASCII_STRING_MARSHALLER), script)
    return ClientInterceptors.intercept(this, MetadataUtils.newAttachHeadersInterceptor(headers))
}

private class Play(fields: JsonObject, channel: Channel) {
    val method = METHODS.getValue(fields.text("method")!!)
    val channel = channel.playing(fields.text("script")!!)
    val source = fields.text("source")
    val cancelsAfter = fields.text("items")!!.toInt().takeIf { fields.text("cancel") == "true" }
    val options: CallOptions = CallOptions.DEFAULT.withDeadlineAfter(
        ((fields.text("deadline")?.toDouble() ?: 30.0) * 1000).toLong(),
        MILLISECONDS,
    )

    @Volatile
    var items = 0
}

/** Gives the caller's error, if there is one. */
private fun Play.withObservers(): Throwable? {
    val call = channel.newCall(method, options)
    val end = CompletableFuture<Throwable?>()
    val hasStarted = CountDownLatch(1)
    val replies = object : StreamObserver<String> {
        override fun onNext(value: String) {
            // The server may reply while the stub is still sending, which a cancelled call refuses.
            hasStarted.await()
            if (++items == cancelsAfter) call.cancel("enough", null)
        }

        override fun onError(error: Throwable) = check(end.complete(error))

        override fun onCompleted() = check(end.complete(null))
    }
    val requests = when (method.type) {
        MethodType.UNARY -> null.also { ClientCalls.asyncUnaryCall(call, "a", replies) }
        MethodType.SERVER_STREAMING ->
            null.also { ClientCalls.asyncServerStreamingCall(call, "a", replies) }
        MethodType.CLIENT_STREAMING -> ClientCalls.asyncClientStreamingCall(call, replies)
        else -> ClientCalls.asyncBidiStreamingCall(call, replies)
    }
    hasStarted.countDown()
    // gRPC refuses to send on a call that a reply has led the caller to cancel.
    if (cancelsAfter == null) {
        requests?.onNext("a")
        if (source == null) requests?.apply { onNext("b") }?.onCompleted()
        if (source == "fails") requests?.onError(IOException("the source"))
    }
    if (cancelsAfter == 0) call.cancel("enough", null)
    return end.get()
}

private fun Play.withCoroutines(): Throwable? = runBlocking {
    val requests = flow {
        emit("a")
        if (source == "fails") throw IOException("the source")
        if (source == "stalls") awaitCancellation()
        emit("b")
    }
    val replies = when (method.type) {
        MethodType.UNARY -> flow { emit(Coroutines.unaryRpc(channel, method, "a", options)) }
        MethodType.SERVER_STREAMING -> Coroutines.serverStreamingRpc(channel, method, "a", options)
        MethodType.CLIENT_STREAMING ->
            flow { emit(Coroutines.clientStreamingRpc(channel, method, requests, options)) }
        else -> Coroutines.bidiStreamingRpc(channel, method, requests, options)
    }
    var error: Throwable? = null
    val reader = launch {
        error = runCatching { replies.collect { if (++items == cancelsAfter) cancel() } }
            .exceptionOrNull()
    }
    if (cancelsAfter == 0) launch { reader.cancel() }
    reader.join()
    error
}

@Timeout(5, unit = MINUTES)
class GrpcInterceptorTest {
    private val time = ManualClock()
    private val opened = mutableListOf<ManagedChannel>()
    private val port = PLAYS[0].calls()[0].text("port")!!
    private val unary = METHODS.getValue("Unary")
    private val watch = METHODS.getValue("ServerStream")
    private val registry = Registry { clock = time }
    private val breaker = registry["127.0.0.1:$port"]

    @AfterTest
    fun disconnect() = opened.forEach { it.shutdownNow() }

    private fun connect(port: String, interceptor: BreakerClientInterceptor): Channel =
        ManagedChannelBuilder.forTarget("127.0.0.1:$port").usePlaintext()
            .intercept(interceptor)
            .build().also(opened::add)

    private fun playing(script: String) =
        connect(port, BreakerClientInterceptor(registry)).playing(script)

    private fun Breaker.tally() = with(stats()) { listOf(successes, failures, ignored, rejected) }

    private fun waitUntil(holds: () -> Boolean) {
        while (!holds()) Thread.sleep(1)
    }

    private fun replay(run: Play.() -> Throwable?) = PLAYS.map { case ->
        DynamicTest.dynamicTest(case.text("name")) {
            val interceptor = BreakerClientInterceptor(
                Registry {
                    openFor = 60.seconds
                    cancelCountsAfter = 60.seconds
                },
            )
            val channels = case.calls().map { it.text("port")!! }.distinct()
                .associateWith { connect(it, interceptor) }
            for (call in case.calls()) {
                val breaker = interceptor.registry["127.0.0.1:${call.text("port")}"]
                val before = breaker.tally()
                val play = Play(call, channels.getValue(call.text("port")!!))
                val error = play.run()
                val gained = listOf("success", "failure", "ignored", "rejected")
                    .map { if (it == call.text("counts")) 1L else 0L }
                assertEquals(gained, breaker.tally().zip(before, Long::minus), "$call: $error")
                assertEquals(call.text("items")!!.toInt(), play.items, "$call")
                val status = error?.let(Status::fromThrowable) ?: Status.OK
                call.text("status")?.let { assertEquals(it, status.code.name, "$call") }
                assertEquals(call.text("counts") == "rejected", error?.isRejection() == true)
            }
        }
    }

    @TestFactory
    fun observers() = replay(Play::withObservers)

    @TestFactory
    fun coroutines() = replay(Play::withCoroutines)

    @Test
    fun `every blocking and future stub gets the rejection, which an outer breaker ignores`() {
        val channel = playing("item OK")
        val options = CallOptions.DEFAULT
        val outer = Breaker("outer")
        breaker.forceOpen()
        val stubs = listOf(
            { ClientCalls.blockingUnaryCall(channel, unary, options, "a") },
            { ClientCalls.blockingV2UnaryCall(channel, unary, options, "a") },
            { ClientCalls.blockingServerStreamingCall(channel, watch, options, "a").next() },
            { ClientCalls.blockingV2ServerStreamingCall(channel, watch, options, "a").read() },
            { ClientCalls.futureUnaryCall(channel.newCall(unary, options), "a").get() },
        )
        for (stub in stubs) {
            val error = assertFails { outer.call(stub) }
            assertTrue(error.isRejection())
            assertEquals(Status.Code.UNAVAILABLE, Status.fromThrowable(error).code)
        }
        assertEquals(listOf(0L, 0, 5, 0), outer.tally())
    }

    @Test
    fun `a rejection does not arrive on the caller's stack`() {
        breaker.forceOpen()
        val thread = CompletableFuture<Thread>()
        val listener = object : io.grpc.ClientCall.Listener<String>() {
            override fun onClose(status: Status, trailers: Metadata) =
                check(thread.complete(Thread.currentThread()))
        }
        playing("OK").newCall(unary, CallOptions.DEFAULT).start(listener, Metadata())
        assertNotSame(Thread.currentThread(), thread.get())
    }

    @Test
    fun `a caller that gives up on a hang counts it, however it does so`() {
        val channel = playing("hang")
        fun hang() = ClientCalls.futureUnaryCall(channel.newCall(unary, CallOptions.DEFAULT), "a")
        breaker.reconfigure { consecutiveFailures = 10 }

        hang().also { time.advance(5.seconds) }.cancel(true)
        Context.current().withCancellation().use { context ->
            context.call(::hang)
            time.advance(5.seconds)
        }
        runBlocking { withTimeoutOrNull(200) { Coroutines.unaryRpc(channel, unary, "a") } }

        waitUntil { breaker.tally().sum() == 3L }
        assertEquals(listOf(0L, 3, 0, 0), breaker.tally())
    }

    @Test
    fun `a watch passes a probe at its headers, and cancelling its context is a success`() {
        breaker.trip()
        time.advance(3.seconds)
        val channel = playing("headers hang")
        Context.current().withCancellation().use { context ->
            val call = context.call { channel.newCall(watch, CallOptions.DEFAULT) }
            ClientCalls.futureUnaryCall(call, "a")
            waitUntil { breaker.state == State.CLOSED }
        }
        waitUntil { breaker.tally().sum() == 1L }
        assertEquals(listOf(1L, 0, 0, 0), breaker.tally())
    }

    @Test
    fun `the sample in the manual`() {
        val target = "127.0.0.1:$port"
        val channel = ManagedChannelBuilder.forTarget(target).intercept(BreakerClientInterceptor())
            .usePlaintext().build()
        opened += channel
        val dying = channel.playing("UNAVAILABLE")
        val errors = List(6) {
            assertFails { ClientCalls.blockingUnaryCall(dying, unary, CallOptions.DEFAULT, "a") }
        }
        assertEquals(List(5) { false } + true, errors.map { it.isRejection() })
    }

    @Test
    fun `a key gives each method its own breaker`() {
        val interceptor = BreakerClientInterceptor(Registry()) { target, method ->
            "$target/${method.bareMethodName}"
        }
        val channel = connect(port, interceptor).playing("item OK")
        ClientCalls.blockingUnaryCall(channel, unary, CallOptions.DEFAULT, "a")
        assertEquals(listOf("127.0.0.1:$port/Unary"), interceptor.registry.map { it.name })
    }
}
