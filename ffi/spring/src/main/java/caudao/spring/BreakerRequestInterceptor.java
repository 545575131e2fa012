package caudao.spring;

import caudao.Registry;
import caudao.RejectedException;
import caudao.internal.TrackedCall;
import java.io.IOException;
import java.util.function.Function;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpRequest;
import org.springframework.http.client.ClientHttpRequestExecution;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;

/**
 * Guards every request of a {@code RestClient} or a {@code RestTemplate}, with one breaker for each
 * origin. A rejected request ends with a {@code ResourceAccessException}, as if it could not
 * connect, and the rejection is among its causes.
 */
public final class BreakerRequestInterceptor implements ClientHttpRequestInterceptor {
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

    @Override
    public ClientHttpResponse intercept(
            HttpRequest request, byte[] body, ClientHttpRequestExecution next) throws IOException {
        String name = key.apply(request);
        if (name == null) return next.execute(request, body);
        TrackedCall call;
        try {
            call = TrackedCall.request(registry.get(name));
        } catch (RejectedException rejection) {
            throw new IOException(rejection.getMessage(), rejection);
        }
        ClientHttpResponse response = null;
        try {
            response = next.execute(request, body);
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
