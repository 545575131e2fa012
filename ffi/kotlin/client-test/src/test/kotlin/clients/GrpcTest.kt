package clients

import caudao.Breaker
import caudao.ManualClock
import caudao.State
import caudao.guardedBy
import io.grpc.CallOptions
import io.grpc.Channel
import io.grpc.ManagedChannelBuilder
import io.grpc.MethodDescriptor
import io.grpc.MethodDescriptor.MethodType
import io.grpc.stub.ClientCalls
import kotlinx.coroutines.flow.toList
import org.junit.jupiter.api.TestFactory
import java.io.InputStream
import java.util.concurrent.TimeUnit.MILLISECONDS
import kotlin.concurrent.thread
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertTrue
import io.grpc.kotlin.ClientCalls as Coroutines

private object Text : MethodDescriptor.Marshaller<String> {
    override fun stream(value: String) = value.byteInputStream()

    override fun parse(stream: InputStream) = stream.readBytes().decodeToString()
}

private fun method(name: String, type: MethodType) =
    MethodDescriptor.newBuilder(Text, Text).setFullMethodName(name).setType(type).build()

private val GET = method("s/Get", MethodType.UNARY)
private val WATCH = method("s/Watch", MethodType.SERVER_STREAMING)

/** Generated stubs are these same calls of [ClientCalls]. */
class GrpcTest {
    private fun Case.options() =
        CallOptions.DEFAULT.withDeadlineAfter(timeoutMillis.toLong(), MILLISECONDS)

    private inline fun <T> Case.connected(use: (Channel) -> T): T {
        val channel = ManagedChannelBuilder.forAddress("127.0.0.1", port)
            .usePlaintext().disableRetry().build()
        try {
            return use(channel)
        } finally {
            channel.shutdownNow()
        }
    }

    private fun Case.watch(channel: Channel): Iterator<String> =
        ClientCalls.blockingServerStreamingCall(channel, WATCH, options(), request)

    @TestFactory
    fun blocking() = calls("grpc") {
        connected { ClientCalls.blockingUnaryCall(it, GET, options(), request) }
    }

    @TestFactory
    fun `blocking, with checked errors`() = calls("grpc") {
        connected { ClientCalls.blockingV2UnaryCall(it, GET, options(), request) }
    }

    @TestFactory
    fun suspending() = calls("grpc") {
        connected { Coroutines.unaryRpc(it, GET, request, options()) }
    }

    @TestFactory
    fun future() = lazyCalls("grpc") { breaker ->
        connected {
            val future = breaker.call {
                ClientCalls.futureUnaryCall(it.newCall(GET, options()), request)
            }
            // `get` may return before the listeners have run.
            while (breaker.counts().sum() == 0) Thread.yield()
            future.get()
        }
    }

    @TestFactory
    fun `blocking stream`() = lazyCalls("grpc") { breaker ->
        connected {
            assertEquals(listOf("OK", "OK"), breaker.call { watch(it) }.asSequence().toList())
        }
    }

    @TestFactory
    fun flow() = lazyCalls("grpc") { breaker ->
        connected {
            Coroutines.serverStreamingRpc(it, WATCH, request, options()).guardedBy(breaker).toList()
        }
    }

    @Test
    fun `a stream passes a probe at its first item, and ends once`() =
        with(caseOf("grpc", "healthy")) {
            val time = ManualClock()
            val breaker = Breaker("grpc") { clock = time }.apply { trip() }
            time.advance(3000, MILLISECONDS)
            connected {
                val items = breaker.callBlocking(retries = 1) { watch(it) }
                assertEquals(State.HALF_OPEN, breaker.state)
                items.next()
                assertEquals(State.CLOSED to listOf(0, 0, 0), breaker.state to breaker.counts())
                items.next()
                assertFailsWith<NoSuchElementException> { items.next() }
                assertEquals(listOf(1, 0, 0), breaker.counts())
            }
        }

    @Test
    fun `a stream that is dropped unread frees its slot`() = with(caseOf("grpc", "healthy")) {
        val breaker = Breaker("grpc") { maxConcurrent = 1 }
        connected { channel -> thread { breaker.call<Any> { watch(channel) } }.join() }
        assertTrue((1..1000).any { System.gc().run { breaker.counts() == listOf(0, 0, 1) } })
        breaker.call {}
    }

    @Test
    fun `a stream that cannot be followed is refused`() = with(caseOf("grpc", "refused")) {
        val breaker = Breaker("grpc")
        assertFailsWith<IllegalArgumentException> {
            connected {
                breaker.call<Any> {
                    ClientCalls.blockingV2ServerStreamingCall(it, WATCH, options(), request)
                }
            }
        }
        assertEquals(listOf(0, 0, 1), breaker.counts())
    }
}
