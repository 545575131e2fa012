package caudao.spring;

import java.net.URI;
import java.util.function.Consumer;
import org.springframework.http.HttpHeaders;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientResponse;

/**
 * Sees the redirects of one request to Reactor Netty, whose object for each hop is also that hop's
 * response. It does nothing with another client's objects, and then needs no Netty.
 */
final class NettyHops {
    private final Consumer<URI> onRedirect;
    private volatile Object latest;

    NettyHops(Consumer<URI> onRedirect) {
        this.onRedirect = onRedirect;
    }

    /** Gives a copy of the client that shows each hop to this. */
    Object watch(Object client) {
        return isNettys(client) ? Netty.watch(client, this) : client;
    }

    void begin(Object hop) {
        tell();
        latest = isNettys(hop) ? hop : null;
    }

    /** Call this if the request ends with no response, since its next hop may never have begun. */
    void tell() {
        URI target = latest == null ? null : Netty.target(latest);
        if (target != null) onRedirect.accept(target);
    }

    private static boolean isNettys(Object object) {
        return object != null && object.getClass().getName().startsWith("reactor.netty.");
    }

    private static final class Netty {
        static Object watch(Object client, NettyHops hops) {
            return ((HttpClient) client).doOnRequest((hop, connection) -> hops.begin(hop));
        }

        static URI target(Object hop) {
            try {
                var response = (HttpClientResponse) hop;
                String location = response.responseHeaders().get(HttpHeaders.LOCATION);
                if (location == null || response.status().code() / 100 != 3) return null;
                return URI.create(response.resourceUrl()).resolve(location);
            } catch (RuntimeException none) {
                // It had no response, or one that names no place.
                return null;
            }
        }
    }
}
