package caudao.spring;

import caudao.Registry;
import caudao.RejectedException;
import caudao.internal.TrackedCall;
import java.io.IOException;
import java.net.URI;
import java.util.function.Function;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.http.client.support.HttpRequestWrapper;

/**
 * Guards every request of a {@code RestClient} or a {@code RestTemplate}, with one breaker for each
 * origin. A rejected request ends with a {@code ResourceAccessException}, as if it could not
 * connect, and the rejection is among its causes.
 *
 * <p>Prefer {@link #guard} to adding this as an interceptor. Spring holds a request's whole body in
 * memory for any interceptor, and hides its redirects.
 */
public final class BreakerRequestInterceptor implements ClientHttpRequestInterceptor {
    /** One way to send a request. */
    interface Exchange {
        ClientHttpResponse send(TrackedCall call) throws IOException;
    }

    private final Registry registry;
    private final Function<HttpRequest, String> key;

    /** Names each breaker {@code scheme://host:port}. */
    public BreakerRequestInterceptor(Registry registry) {
        this(registry, request -> Origins.of(request.getURI()));
    }

    /** The key names a request's breaker, or gives null to leave it unguarded. */
    public BreakerRequestInterceptor(Registry registry, Function<HttpRequest, String> key) {
        this.registry = registry;
        this.key = key;
    }

    /** Gives a factory whose requests are those of this one, guarded. */
    public ClientHttpRequestFactory guard(ClientHttpRequestFactory factory) {
        return factory instanceof GuardedRequest.Factory
                ? factory
                : new GuardedRequest.Factory(factory, this);
    }

    @Override
    public ClientHttpResponse intercept(
            HttpRequest request, byte[] body, ClientHttpRequestExecution next) throws IOException {
        String name = nameOf(request);
        if (name == null) return next.execute(request, body);
        return send(name, call -> next.execute(request, body));
    }

    String nameOf(HttpRequest request) {
        return key.apply(request);
    }

    /** The name that the request would have had, if it had been made to another address. */
    String nameOf(HttpRequest request, URI target) {
        return nameOf(
                new HttpRequestWrapper(request) {
                    @Override
                    public URI getURI() {
                        return target;
                    }
                });
    }

    ClientHttpResponse send(String name, Exchange exchange) throws IOException {
        TrackedCall call;
        try {
            call = TrackedCall.request(registry.get(name));
        } catch (RejectedException rejection) {
            throw new IOException(rejection.getMessage(), rejection);
        }
        ClientHttpResponse response = null;
        try {
            response = exchange.send(call);
            int status = response.getStatusCode().value();
            String hint = response.getHeaders().getFirst(HttpHeaders.RETRY_AFTER);
            return call.responded(response, status, hint)
                    ? new FollowedResponse(response, call)
                    : response;
        } catch (Throwable error) {
            // Any other error is from a later interceptor, or from a request that cannot be sent.
            call.threw(error, !(error instanceof IOException));
            if (response != null) response.close();
            throw error;
        }
    }
}
