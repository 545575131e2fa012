package caudao.spring;

import java.io.IOException;
import java.lang.reflect.Field;
import java.net.URI;
import java.net.http.HttpResponse;
import java.util.function.Consumer;
import org.apache.hc.client5.http.protocol.HttpClientContext;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.util.ReflectionUtils;

/**
 * Finds out where a RestClient's redirects led. The client beneath it knows, but Spring keeps that
 * client's objects in private fields. The address in an error would not do: it may be a proxy's.
 */
final class Redirects {
    private Redirects() {}

    /** Sends the request, and tells of its redirects before it returns or throws. */
    static ClientHttpResponse execute(ClientHttpRequest request, Consumer<URI> onRedirect)
            throws IOException {
        URI asked = request.getURI();
        NettyHops hops = new NettyHops(onRedirect);
        if (isNettys(request)) {
            quietly(() -> write(request, "httpClient", hops.watch(read(request, "httpClient"))));
        }
        ClientHttpResponse response = null;
        try {
            return response = request.execute();
        } finally {
            ClientHttpResponse answer = response;
            quietly(() -> tell(request, answer, onRedirect));
            if (response == null) quietly(hops::tell);
            // The request of HttpURLConnection takes the address of its last hop.
            quietly(
                    () -> {
                        if (!request.getURI().equals(asked)) onRedirect.accept(request.getURI());
                    });
        }
    }

    static boolean isNettys(ClientHttpRequest request) {
        return request.getClass().getSimpleName().startsWith("Reactor");
    }

    private static void tell(ClientHttpRequest request, Object response, Consumer<URI> onRedirect) {
        switch (request.getClass().getSimpleName()) {
            case "HttpComponentsClientHttpRequest" -> {
                var hops =
                        ((HttpClientContext) read(request, "httpContext")).getRedirectLocations();
                if (hops != null) hops.getAll().forEach(onRedirect);
            }
            case "JdkClientHttpRequest" -> {
                // After an error, this client keeps no trace of its hops.
                if (response == null) return;
                var own = (HttpResponse<?>) read(response, "response");
                if (own.previousResponse().isPresent()) onRedirect.accept(own.uri());
            }
            default -> {}
        }
    }

    /**
     * Another version of Spring may have other fields, and the request must not suffer for that.
     */
    private static void quietly(Runnable look) {
        try {
            look.run();
        } catch (RuntimeException unreadable) {
            // Its result then counts for the origin that was asked first.
        }
    }

    private static Object read(Object owner, String name) {
        return ReflectionUtils.getField(field(owner, name), owner);
    }

    private static void write(Object owner, String name, Object value) {
        ReflectionUtils.setField(field(owner, name), owner, value);
    }

    private static Field field(Object owner, String name) {
        Field field = ReflectionUtils.findField(owner.getClass(), name);
        ReflectionUtils.makeAccessible(field);
        return field;
    }
}
