package bench;

import caudao.Registry;
import caudao.grpc.BreakerClientInterceptor;
import caudao.spring.BreakerExchangeFilter;
import caudao.spring.BreakerRequestInterceptor;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.inprocess.InProcessChannelBuilder;
import io.grpc.inprocess.InProcessServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.concurrent.Callable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;

/** Whole calls of real clients, which are answered from memory. No peer has these guards. */
final class Clients {
    private static final URI URL = URI.create("http://localhost/");

    /** With no registry, the client is bare. */
    static Callable<Object> subject(String path, Registry registry) throws IOException {
        return switch (path) {
            case "grpc" -> grpc(registry);
            case "rest-client" -> restClient(registry);
            default -> webClient(registry);
        };
    }

    private static Callable<Object> restClient(Registry registry) {
        RestClient.Builder builder = RestClient.builder();
        if (registry != null) builder.requestInterceptor(new BreakerRequestInterceptor(registry));
        RestClient client =
                builder.requestInterceptor((request, body, next) -> new Answer()).build();
        return () -> client.get().uri(URL).retrieve().body(byte[].class);
    }

    private static Callable<Object> webClient(Registry registry) {
        WebClient.Builder builder =
                WebClient.builder()
                        .exchangeFunction(
                                request ->
                                        Mono.just(
                                                ClientResponse.create(HttpStatus.OK)
                                                        .body(Calls.answer)
                                                        .build()));
        if (registry != null) builder.filter(new BreakerExchangeFilter(registry));
        WebClient client = builder.build();
        return () -> Reader.read(client.get().uri(URL).retrieve().bodyToMono(byte[].class));
    }

    private static Callable<Object> grpc(Registry registry) throws IOException {
        var method =
                MethodDescriptor.newBuilder(new Raw(), new Raw())
                        .setFullMethodName("s/Get")
                        .setType(MethodDescriptor.MethodType.UNARY)
                        .build();
        var service =
                ServerServiceDefinition.builder("s")
                        .addMethod(
                                method,
                                ServerCalls.asyncUnaryCall(
                                        (request, replies) -> {
                                            replies.onNext(request);
                                            replies.onCompleted();
                                        }));
        InProcessServerBuilder.forName("bench")
                .directExecutor()
                .addService(service.build())
                .build()
                .start();
        var builder = InProcessChannelBuilder.forName("bench").directExecutor();
        if (registry != null) builder.intercept(new BreakerClientInterceptor(registry));
        var channel = builder.build();
        return () ->
                ClientCalls.blockingUnaryCall(
                        channel, method, CallOptions.DEFAULT, InputStream.nullInputStream());
    }

    private static final class Raw implements MethodDescriptor.Marshaller<InputStream> {
        @Override
        public InputStream stream(InputStream value) {
            return value;
        }

        @Override
        public InputStream parse(InputStream stream) {
            return stream;
        }
    }

    private record Answer(
            HttpStatusCode getStatusCode,
            String getStatusText,
            HttpHeaders getHeaders,
            InputStream getBody)
            implements ClientHttpResponse {
        Answer() {
            this(HttpStatus.OK, "OK", new HttpHeaders(), new ByteArrayInputStream(new byte[2]));
        }

        @Override
        public void close() {}
    }
}
