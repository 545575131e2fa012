package caudao.spring;

import caudao.Registry;
import caudao.RejectedException;
import caudao.internal.TrackedCall;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.springframework.http.HttpHeaders;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Mono;

/**
 * Guards every request of a {@code WebClient}, with one breaker for each origin. A rejected request
 * ends with a {@code WebClientRequestException}, as if it could not connect, whose cause is the
 * rejection.
 */
public final class BreakerExchangeFilter implements ExchangeFilterFunction {
    private final Registry registry;
    private final Function<ClientRequest, String> key;

    /** Names each breaker {@code scheme://host:port}. */
    public BreakerExchangeFilter(Registry registry) {
        this(registry, request -> Origins.of(request.url()));
    }

    /** The key names a request's breaker, or gives null to leave it unguarded. */
    public BreakerExchangeFilter(Registry registry, Function<ClientRequest, String> key) {
        this.registry = registry;
        this.key = key;
    }

    @Override
    public Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
        String name = key.apply(request);
        return name == null ? next.exchange(request) : Mono.defer(() -> guard(name, request, next));
    }

    private Mono<ClientResponse> guard(String name, ClientRequest request, ExchangeFunction next) {
        TrackedCall call;
        try {
            call = TrackedCall.request(registry.get(name));
        } catch (RejectedException rejection) {
            return Mono.error(
                    new WebClientRequestException(
                            rejection, request.method(), request.url(), request.headers()));
        }
        Upload upload = new Upload();
        // A service that sends the caller to another has answered.
        NettyHops hops =
                new NettyHops(
                        target -> {
                            ClientRequest moved = ClientRequest.from(request).url(target).build();
                            if (!name.equals(key.apply(moved))) call.succeeded();
                        });
        AtomicBoolean hasResponse = new AtomicBoolean();
        return Mono.defer(() -> next.exchange(watch(request, upload, hops)))
                .map(
                        response -> {
                            hasResponse.set(true);
                            return follow(response, call);
                        })
                .doOnError(
                        error -> {
                            hops.tell();
                            // Any other error is from a later filter, or from an encoder.
                            boolean wasSent = error instanceof WebClientRequestException;
                            call.threw(error, !wasSent || upload.hasFailed());
                        })
                .doOnCancel(
                        () -> {
                            // Some operators cancel once they have the response, and read it later.
                            if (hasResponse.get()) return;
                            hops.tell();
                            call.cancelled();
                        });
    }

    private static ClientRequest watch(ClientRequest request, Upload upload, NettyHops hops) {
        return ClientRequest.from(request)
                .body(
                        (output, context) -> {
                            hops.begin(output.getNativeRequest());
                            return upload.insert(request.body(), output, context);
                        })
                .build();
    }

    private static ClientResponse follow(ClientResponse response, TrackedCall call) {
        String hint = response.headers().asHttpHeaders().getFirst(HttpHeaders.RETRY_AFTER);
        if (!call.responded(response, response.statusCode().value(), hint)) return response;
        return response.mutate()
                .body(
                        body ->
                                body.doOnComplete(call::succeeded)
                                        .doOnError(call::threw)
                                        .doOnCancel(call::cancelled))
                .build();
    }
}
