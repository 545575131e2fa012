package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static shop.Support.CONTEXT;
import static shop.Support.assertCounts;
import static shop.Support.counts;
import static shop.Support.waitUntil;

import caudao.Registry;
import caudao.Rejections;
import caudao.spring.BreakerExchangeFilter;
import caudao.spring.BreakerRequestInterceptor;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpClient.Redirect;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.web.client.RestClientAutoConfiguration;
import org.springframework.core.io.InputStreamResource;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.HttpComponentsClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.http.client.reactive.ReactorClientHttpConnector;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.netty.http.client.HttpClient;

/** Uploads and redirects, which each of the clients under Spring's handles in its own way. */
class TransportTest {
    private static final HttpClient NETTY = HttpClient.newConnection().followRedirect(true);
    private static final ClientHttpRequestFactory JDK =
            new JdkClientHttpRequestFactory(
                    java.net.http.HttpClient.newBuilder().followRedirects(Redirect.NORMAL).build());
    private static final List<ClientHttpRequestFactory> FACTORIES =
            List.of(
                    JDK,
                    new SimpleClientHttpRequestFactory(),
                    new HttpComponentsClientHttpRequestFactory(),
                    Support.nettyFactory(NETTY));

    private interface Check {
        void run(RestClient.Builder injected, Registry registry) throws Exception;
    }

    private interface Failure {
        void maybe() throws IOException;
    }

    private static void inApplication(Check check) {
        CONTEXT.withConfiguration(AutoConfigurations.of(RestClientAutoConfiguration.class))
                .run(
                        it ->
                                check.run(
                                        it.getBean(RestClient.Builder.class),
                                        it.getBean(Registry.class)));
    }

    /** Its source gives 128 KB, and then goes on until it fails. */
    private static void upload(RestClient client, Server server, Failure failure) {
        InputStream source =
                new InputStream() {
                    private long given;

                    @Override
                    public int read() throws IOException {
                        if (++given > 128 * 1024) failure.maybe();
                        return 0;
                    }
                };
        var body = new InputStreamResource(source);
        client.post().uri(server.origin()).body(body).retrieve().toBodilessEntity();
    }

    @Test
    void anUploadStreamsAndIsIgnoredIfItsSourceFails() {
        inApplication(
                (builder, registry) -> {
                    assertStreams(builder.build(), registry);
                    for (var factory : FACTORIES) {
                        assertStreams(builder.clone().requestFactory(factory).build(), registry);
                    }
                });
    }

    private static void assertStreams(RestClient client, Registry registry) throws Exception {
        try (Server patient = new Server("", "hang")) {
            Failure disk =
                    () -> {
                        // If Spring held the body in memory, the server would see nothing yet.
                        waitUntil(() -> patient.requests.get() > 0);
                        throw new IOException("the disk");
                    };
            assertThatThrownBy(() -> upload(client, patient, disk))
                    .hasStackTraceContaining("the disk");
            assertCounts(registry.get(patient.origin()), 0, 0, 1);
        }
    }

    @Test
    void anUploadWhoseServerFailsIsAFailure() {
        inApplication(
                (builder, registry) -> {
                    for (var factory : FACTORIES) {
                        try (Server dying = new Server("", "reset")) {
                            RestClient client = builder.requestFactory(factory).build();
                            assertThatThrownBy(() -> upload(client, dying, () -> {}))
                                    .isInstanceOf(ResourceAccessException.class);
                            assertCounts(registry.get(dying.origin()), 0, 1, 0);
                        }
                    }
                });
    }

    @Test
    void aClientIsGuardedOnceHoweverItsBuilderIsChanged() {
        inApplication(
                (builder, registry) -> {
                    RestClient first = builder.build();
                    List<RestClient> clients =
                            List.of(
                                    first,
                                    first.mutate().build(),
                                    first.mutate().requestFactory(JDK).build(),
                                    builder.apply(it -> it.requestFactory(JDK)).build(),
                                    builder.requestInterceptor(
                                                    (sent, body, next) -> next.execute(sent, body))
                                            .build());
                    try (Server server = new Server(Server.reply(200, ""), "close")) {
                        clients.forEach(client -> get(client, server.origin()));
                        assertCounts(registry.get(server.origin()), clients.size(), 0, 0);
                        registry.get(server.origin()).forceOpen();
                        for (RestClient client : clients) {
                            assertThatThrownBy(() -> get(client, server.origin()))
                                    .isInstanceOf(ResourceAccessException.class)
                                    .matches(Rejections::isRejection);
                        }
                        assertThat(server.requests).hasValue(clients.size());
                    }
                });
    }

    @Test
    void aRestTemplateCanBeGuarded() throws Exception {
        Registry registry = new Registry();
        BreakerRequestInterceptor breakers = new BreakerRequestInterceptor(registry);
        RestTemplate template = new RestTemplate(breakers.guard(new JdkClientHttpRequestFactory()));
        try (Server server = new Server(Server.reply(200, "250"), "close")) {
            assertThat(template.getForObject(server.origin(), String.class)).isEqualTo("250");
            assertCounts(registry.get(server.origin()), 1, 0, 0);
        }
    }

    private static void get(RestClient client, String url) {
        client.get().uri(url).retrieve().toBodilessEntity();
    }

    private static BiConsumer<BreakerRequestInterceptor, String> through(
            ClientHttpRequestFactory factory) {
        return (breakers, url) ->
                get(RestClient.builder().requestFactory(breakers.guard(factory)).build(), url);
    }

    private static void getReactively(BreakerExchangeFilter filter, String url) {
        var connector = new ReactorClientHttpConnector(NETTY);
        WebClient client = WebClient.builder().clientConnector(connector).filter(filter).build();
        client.get().uri(url).retrieve().toBodilessEntity().block();
    }

    /** The second origin answers 500, or else does as {@code then} says. */
    private static void redirect(String then, Consumer<String> get) throws Exception {
        try (Server second = new Server(then.equals("close") ? Server.reply(500, "") : "", then);
                Server first = new Server(Server.redirect(second.origin() + "/moved"), "close")) {
            assertThat(catchThrowable(() -> get.accept(first.origin()))).isNotNull();
            assertThat(first.requests).hasPositiveValue();
        }
    }

    @Test
    void aRedirectToASickOriginIsASuccessOfTheFirst() throws Exception {
        for (String then : List.of("close", "refuse", "reset")) {
            for (var factory : FACTORIES) {
                Registry registry = new Registry();
                var breakers = new BreakerRequestInterceptor(registry);
                redirect(then, url -> through(factory).accept(breakers, url));
                long hidden = factory == JDK && !then.equals("close") ? 1 : 0;
                assertThat(counts(registry.iterator().next()))
                        .as(then + " through " + factory)
                        .containsExactly(1 - hidden, hidden, 0L);
            }
            Registry registry = new Registry();
            redirect(then, url -> getReactively(new BreakerExchangeFilter(registry), url));
            assertCounts(registry.iterator().next(), 1, 0, 0);
        }
    }

    @Test
    void aRedirectThatStaysWithOneBreakerIsJudgedByItsEnd() throws Exception {
        Registry registry = new Registry();
        for (var factory : FACTORIES) {
            var breakers = new BreakerRequestInterceptor(registry, request -> "all");
            redirect("close", url -> through(factory).accept(breakers, url));
        }
        var filter = new BreakerExchangeFilter(registry, request -> "all");
        redirect("close", url -> getReactively(filter, url));
        assertCounts(registry.get("all"), 0, FACTORIES.size() + 1, 0);
    }
}
