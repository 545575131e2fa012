package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static shop.Support.assertCounts;
import static shop.Support.counts;
import static shop.Support.waitUntil;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.ManualClock;
import caudao.Registry;
import caudao.Rejections;
import caudao.spring.BreakerExchangeFilter;
import caudao.spring.BreakerRequestInterceptor;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.springframework.core.SpringVersion;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

/** Replays the cases that tests/http/README.md describes, through both clients. */
class HttpTest {
    private static final java.net.http.HttpClient JDK = java.net.http.HttpClient.newHttpClient();

    /** One request, and what its caller has got so far. */
    private static final class Request {
        URI uri;
        Duration timeout;
        String read;
        Registry registry;
        volatile Integer status;
        volatile String body;
    }

    private enum Client {
        INTERCEPTOR(ResourceAccessException.class) {
            @Override
            void send(Request request) {
                var factory = new JdkClientHttpRequestFactory(JDK);
                factory.setReadTimeout(request.timeout);
                var interceptor = new BreakerRequestInterceptor(request.registry);
                get(
                        request,
                        RestClient.builder()
                                .requestFactory(factory)
                                .requestInterceptor(interceptor));
            }
        },
        JDK_FACTORY(ResourceAccessException.class) {
            @Override
            void send(Request request) {
                var factory = new JdkClientHttpRequestFactory(JDK);
                factory.setReadTimeout(request.timeout);
                get(request, factory);
            }
        },
        NETTY_FACTORY(ResourceAccessException.class) {
            @Override
            void send(Request request) {
                var netty = HttpClient.newConnection().responseTimeout(request.timeout);
                get(request, Support.nettyFactory(netty));
            }
        },
        WEB_CLIENT(WebClientRequestException.class) {
            @Override
            void send(Request request) {
                exchange(request).block();
            }
        };

        final Class<?> connectionError;

        Client(Class<?> connectionError) {
            this.connectionError = connectionError;
        }

        abstract void send(Request request);

        boolean canReplay(JsonNode fields) {
            JsonNode given = fields.path("client");
            if (SpringVersion.getVersion().startsWith("6.1.") && this != WEB_CLIENT) {
                // Guarded or not, this version never times out a body from the JDK's client. From
                // Netty it cannot read an empty body, or a part of one.
                List<String> beyondIt =
                        this == NETTY_FACTORY
                                ? List.of("204", "empty body", "stream left after its first chunk")
                                : List.of("body hung");
                if (beyondIt.contains(fields.get("name").asText())) return false;
            }
            // Spring's own stream from Netty may throw if it is closed before its first read.
            if (this == NETTY_FACTORY && given.path("read").asText().equals("nothing"))
                return false;
            return this == WEB_CLIENT || !given.has("cancel_after");
        }
    }

    private static void get(Request request, ClientHttpRequestFactory factory) {
        var guarded = new BreakerRequestInterceptor(request.registry).guard(factory);
        get(request, RestClient.builder().requestFactory(guarded));
    }

    private static void get(Request request, RestClient.Builder builder) {
        builder.build()
                .get()
                .uri(request.uri)
                .exchange(
                        (sent, response) -> {
                            request.status = response.getStatusCode().value();
                            var body = response.getBody();
                            if (request.read.equals("all"))
                                request.body = new String(body.readAllBytes());
                            if (request.read.equals("first_chunk")) body.read();
                            // Spring would otherwise read the rest, as it closes the response.
                            body.close();
                            return request;
                        });
    }

    private static WebClient webClient(Registry registry, Duration timeout) {
        var netty = HttpClient.newConnection().responseTimeout(timeout);
        return WebClient.builder()
                .clientConnector(new ReactorClientHttpConnector(netty))
                .filter(new BreakerExchangeFilter(registry))
                .build();
    }

    private static Mono<?> exchange(Request request) {
        return webClient(request.registry, request.timeout)
                .get()
                .uri(request.uri)
                .exchangeToMono(
                        response -> {
                            request.status = response.statusCode().value();
                            return switch (request.read) {
                                case "all" ->
                                        response.bodyToMono(String.class)
                                                .defaultIfEmpty("")
                                                .doOnNext(body -> request.body = body)
                                                .then();
                                case "first_chunk" ->
                                        response.bodyToFlux(byte[].class).next().then();
                                default ->
                                        response.bodyToFlux(byte[].class)
                                                .take(Duration.ZERO)
                                                .then();
                            };
                        });
    }

    @TestFactory
    Stream<DynamicTest> sharedCases() throws IOException {
        JsonNode cases = new ObjectMapper().readTree(new File("../../tests/http/cases.json"));
        return Stream.of(Client.values())
                .flatMap(
                        client ->
                                StreamSupport.stream(cases.spliterator(), false)
                                        // TransportTest has the redirects.
                                        .filter(it -> !it.has("other_server"))
                                        .filter(it -> client.canReplay(it))
                                        .map(
                                                it ->
                                                        DynamicTest.dynamicTest(
                                                                client
                                                                        + ": "
                                                                        + it.get("name").asText(),
                                                                () -> replay(client, it))));
    }

    private static void replay(Client client, JsonNode fields) throws Exception {
        String name = client + ": " + fields.get("name").asText();
        JsonNode given = fields.path("client");
        JsonNode expected = fields.get("expect");
        ManualClock time = new ManualClock();
        try (Server server =
                new Server(
                        fields.at("/server/send").asText(), fields.at("/server/then").asText())) {
            Request request = new Request();
            request.uri =
                    URI.create(
                            given.path("url")
                                    .asText("http://{address}/")
                                    .replace("{address}", server.address));
            request.timeout = Duration.ofMillis((long) (given.path("timeout").asDouble(60) * 1000));
            request.read = given.path("read").asText("all");
            request.registry =
                    new Registry(
                            new BreakerOptions()
                                    .consecutiveFailures(1)
                                    .clock(time)
                                    .countThrottling(
                                            fields.at("/options/count_throttling").asBoolean()));
            Breaker breaker = request.registry.get(server.origin());

            if (given.has("cancel_after")) {
                var call = exchange(request).subscribe();
                waitUntil(() -> server.requests.get() > 0);
                time.advance(Duration.ofSeconds(given.get("cancel_after").asLong()));
                call.dispose();
            } else {
                Throwable error = catchThrowable(() -> client.send(request));
                assertThat(error != null).as(name + ": " + error).isEqualTo(expected.has("error"));
            }

            if (expected.has("status"))
                assertThat(request.status).as(name).isEqualTo(expected.get("status").asInt());
            if (expected.has("body"))
                assertThat(request.body).as(name).isEqualTo(expected.get("body").asText());
            assertThat(counts(breaker).subList(0, 2))
                    .as(name)
                    .isEqualTo(
                            Stream.of("success", "failure")
                                    .map(
                                            it ->
                                                    it.equals(expected.get("outcome").asText())
                                                            ? 1L
                                                            : 0L)
                                    .toList());
            assertThat(request.registry).containsExactly(breaker);
            if (expected.has("open_for")) {
                assertThat(breaker.stats().getRetryAfterMillis())
                        .as(name)
                        .isEqualTo((long) (expected.get("open_for").asDouble() * 1000));
                int requests = server.requests.get();
                assertThatThrownBy(() -> client.send(request))
                        .isInstanceOf(client.connectionError)
                        .matches(Rejections::isRejection);
                assertThat(server.requests).hasValue(requests);
            }
        }
    }

    @Test
    void anUploadWhoseSourceFailsIsIgnoredAndOneWhoseServerFailsIsNot() throws Exception {
        Registry registry = new Registry();
        WebClient client = webClient(registry, Duration.ofMinutes(1));
        Mono<byte[]> unreadable = Mono.error(new IOException("the disk"));
        Flux<byte[]> endless = Flux.just(new byte[1024]).repeat();
        try (Server patient = new Server("", "hang");
                Server dying = new Server("", "reset")) {
            for (var source : List.of(unreadable, endless.take(2).concatWith(unreadable))) {
                var upload = client.post().uri(patient.origin()).body(source, byte[].class);
                assertThatThrownBy(upload.retrieve().toBodilessEntity()::block)
                        .hasRootCauseMessage("the disk");
            }
            assertCounts(registry.get(patient.origin()), 0, 0, 2);

            var upload = client.post().uri(dying.origin()).body(endless, byte[].class);
            assertThatThrownBy(upload.retrieve().toBodilessEntity()::block)
                    .isInstanceOf(WebClientRequestException.class);
            assertCounts(registry.get(dying.origin()), 0, 1, 0);
        }
    }

    @Test
    void aLaterInterceptorsBugIsIgnoredAndEachOriginHasOneName() {
        Registry registry = new Registry();
        RestClient client =
                RestClient.builder()
                        .requestInterceptor(new BreakerRequestInterceptor(registry))
                        .requestInterceptor(
                                (request, body, next) -> {
                                    throw new IllegalStateException();
                                })
                        .build();
        for (String url :
                List.of(
                        "https://Shop.invalid/a",
                        "https://u:p@shop.invalid:443",
                        "http://my_shop",
                        "http://[::1]/")) {
            assertThatThrownBy(
                            () -> client.get().uri(URI.create(url)).retrieve().toBodilessEntity())
                    .isInstanceOf(IllegalStateException.class);
        }
        assertThat(registry)
                .extracting(Breaker::getName)
                .containsExactlyInAnyOrder(
                        "https://shop.invalid:443", "http://my_shop:80", "http://[::1]:80");
        assertCounts(registry.get("https://shop.invalid:443"), 0, 0, 2);
    }
}
