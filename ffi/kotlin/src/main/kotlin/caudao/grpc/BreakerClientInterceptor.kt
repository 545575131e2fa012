package caudao.grpc

import caudao.Registry
import io.grpc.CallOptions
import io.grpc.Channel
import io.grpc.ClientCall
import io.grpc.ClientInterceptor
import io.grpc.MethodDescriptor
import java.util.function.BiFunction

/**
 * Guards every call of a gRPC channel, unary or streaming, with one breaker for each target.
 *
 * A call is judged by its final status. One that is rejected ends with `UNAVAILABLE`, whose cause
 * is the rejection. It never retries.
 *
 * @param key names a call's breaker, given the channel's authority and the method. By default the
 *   name is the authority, such as `host:port`.
 */
public class BreakerClientInterceptor @JvmOverloads constructor(
    /** Where the breakers are kept, and what gives them their options. */
    public val registry: Registry = Registry(),
    private val key: BiFunction<String, MethodDescriptor<*, *>, String>? = null,
) : ClientInterceptor {
    override fun <Request, Reply> interceptCall(
        method: MethodDescriptor<Request, Reply>,
        options: CallOptions,
        next: Channel,
    ): ClientCall<Request, Reply> {
        val authority = next.authority()
        return GuardedCall(
            registry[key?.apply(authority, method) ?: authority],
            next.newCall(method, options),
            isStreamed = !method.type.serverSendsOneMessage(),
            options.executor,
        )
    }
}
