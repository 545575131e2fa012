package caudao.spring;

import caudao.internal.TrackedCall;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.StreamingHttpOutputMessage;
import org.springframework.http.client.AbstractClientHttpRequestFactoryWrapper;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpResponse;

/** A request that is sent through a breaker, and is otherwise just as its own factory made it. */
class GuardedRequest implements ClientHttpRequest {
    /** Spring Boot knows this kind of wrapper, and looks inside it to set timeouts. */
    static final class Factory extends AbstractClientHttpRequestFactoryWrapper {
        private final BreakerRequestInterceptor guard;

        Factory(ClientHttpRequestFactory factory, BreakerRequestInterceptor guard) {
            super(factory);
            this.guard = guard;
        }

        @Override
        protected ClientHttpRequest createRequest(
                URI uri, HttpMethod method, ClientHttpRequestFactory factory) throws IOException {
            ClientHttpRequest request = factory.createRequest(uri, method);
            return request instanceof StreamingHttpOutputMessage
                    ? new Streaming(request, guard)
                    : new GuardedRequest(request, guard);
        }
    }

    final ClientHttpRequest request;
    private final BreakerRequestInterceptor guard;

    /** Null until it is admitted. Some clients write the body on a thread of their own. */
    volatile TrackedCall call;

    private GuardedRequest(ClientHttpRequest request, BreakerRequestInterceptor guard) {
        this.request = request;
        this.guard = guard;
    }

    @Override
    public ClientHttpResponse execute() throws IOException {
        String name = guard.nameOf(request);
        if (name == null) return request.execute();
        return guard.send(
                name,
                admitted -> {
                    call = admitted;
                    // A service that sends the caller to another has answered.
                    Consumer<URI> onRedirect =
                            target -> {
                                if (!name.equals(guard.nameOf(request, target))) call.succeeded();
                            };
                    try {
                        return Redirects.execute(request, onRedirect);
                    } catch (RuntimeException error) {
                        // Spring 6.1 lets Netty's timeouts out unchecked, and they are no mistake.
                        if (Redirects.isNettys(request)) call.threw(error);
                        throw error;
                    }
                });
    }

    @Override
    public HttpMethod getMethod() {
        return request.getMethod();
    }

    @Override
    public URI getURI() {
        return request.getURI();
    }

    @Override
    public Map<String, Object> getAttributes() {
        return request.getAttributes();
    }

    @Override
    public HttpHeaders getHeaders() {
        return request.getHeaders();
    }

    @Override
    public OutputStream getBody() throws IOException {
        return request.getBody();
    }

    /** Its body is read while it is sent, so the source may fail as well as the connection. */
    private static final class Streaming extends GuardedRequest
            implements StreamingHttpOutputMessage {
        Streaming(ClientHttpRequest request, BreakerRequestInterceptor guard) {
            super(request, guard);
        }

        @Override
        public void setBody(Body body) {
            Consumer<Throwable> onSourceError =
                    error -> {
                        if (call != null) call.threw(error, true);
                    };
            ((StreamingHttpOutputMessage) request).setBody(new WatchedBody(body, onSourceError));
        }
    }
}
