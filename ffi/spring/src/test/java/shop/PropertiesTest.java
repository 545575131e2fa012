package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static shop.Support.CONTEXT;
import static shop.Support.assertCounts;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.ManualClock;
import caudao.Registry;
import caudao.State;
import caudao.testing.Testing;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.test.context.ConfigDataApplicationContextInitializer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.web.client.RestClientCustomizer;
import org.springframework.boot.web.reactive.function.client.WebClientCustomizer;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

class PropertiesTest {
    private static ApplicationContextRunner reading(String file) {
        return CONTEXT.withPropertyValues("spring.config.name=" + file)
                .withInitializer(new ConfigDataApplicationContextInitializer());
    }

    private static ApplicationContextRunner with(
            ApplicationContextRunner runner, MapPropertySource source) {
        return runner.withInitializer(
                it -> it.getEnvironment().getPropertySources().addFirst(source));
    }

    private static Breaker breaker(ApplicationContext context, String name) {
        Breaker breaker = context.getBean(Registry.class).get(name);
        breaker.reconfigure(new BreakerOptions().clock(new ManualClock()));
        return breaker;
    }

    private static long openSeconds(ApplicationContext context, String name) {
        Breaker breaker = breaker(context, name);
        breaker.trip();
        return breaker.stats().getRetryAfterMillis() / 1000;
    }

    private static void fail(Breaker breaker, Exception error) {
        assertThat(
                        catchThrowable(
                                () ->
                                        breaker.call(
                                                () -> {
                                                    throw error;
                                                })))
                .isSameAs(error);
    }

    @Test
    void aNameHasItsOwnOptionsOverTheDefaults() {
        reading("shop")
                .run(
                        context -> {
                            Breaker prices = breaker(context, "prices");
                            fail(prices, new NumberFormatException());
                            for (int call = 0; call < 3; call++) fail(prices, new IOException());
                            assertCounts(prices, 0, 3, 1);
                            assertThat(prices.stats().getRetryAfterMillis()).isEqualTo(10_000);
                            assertThat(openSeconds(context, "other")).isEqualTo(10);
                        });
    }

    @Test
    void anOriginMayBeNamedWithOrWithoutItsPort() {
        Map<String, Object> properties =
                Map.of(
                        "caudao.breakers[https://API.example.com].open-for",
                        "20s",
                        "caudao.breakers.paymentService.openFor",
                        "PT30S");
        with(CONTEXT, new MapPropertySource("names", properties))
                .run(
                        context -> {
                            assertThat(openSeconds(context, "https://api.example.com:443"))
                                    .isEqualTo(20);
                            assertThat(openSeconds(context, "paymentService")).isEqualTo(30);
                        });
    }

    @Test
    void theEnvironmentOverridesTheFile() {
        Map<String, Object> variables =
                Map.of(
                        "CAUDAO_DEFAULTS_OPENFOR", "20s",
                        "CAUDAO_BREAKERS_PRICES_OPEN_FOR", "30s",
                        "CAUDAO_REDIS_URL", "not ours to read");
        var source = new SystemEnvironmentPropertySource("systemEnvironment", variables);
        with(reading("shop"), source)
                .run(
                        context -> {
                            assertThat(openSeconds(context, "other")).isEqualTo(20);
                            assertThat(openSeconds(context, "prices")).isEqualTo(30);
                        });
    }

    @Test
    void filtersAreListsOfClasses() {
        CONTEXT.withPropertyValues(
                        "caudao.defaults.success-on[0]=java.io.EOFException",
                        "caudao.defaults.success-on[1]=java.io.FileNotFoundException",
                        "caudao.breakers.files.failure-on=java.lang.Error,java.io.IOException")
                .run(
                        context -> {
                            Breaker files = breaker(context, "files");
                            fail(files, new FileNotFoundException());
                            fail(files, new IOException());
                            fail(files, new IllegalStateException());
                            assertCounts(files, 1, 1, 1);
                        });
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            textBlock =
                    """
            caudao.defaults.open-for=10 | caudao.defaults.open-for
            caudao.defaults.open-four=10s | caudao.defaults.open-four
            caudao.breakers.a.failure-rate=50 | caudao.breakers.a.failure-rate
            caudao.breakers.a.min-calls=5 | minCalls
            caudao.breakers.open-for=10s | caudao.breakers.open-for
            caudao.open-for=10s | caudao.open-for
            caudao.max-size=0 | maxSize
            caudao.guard-http=maybe | caudao.guard-http
            caudao.health-when-open=BAD | caudao.health-when-open
            caudao.defaults.ignore-on=no.such.Type | caudao.defaults.ignore-on
            caudao.defaults.ignore.on=java.lang.Error | caudao.defaults.ignore.on
            caudao.breakers.a.ignore-on=java.lang.String | caudao.breakers.a.ignore-on
            """)
    void aWrongPropertyFailsAtStartUpAndIsNamed(String property, String named) {
        CONTEXT.withPropertyValues(property)
                .run(context -> assertThat(context).getFailure().hasStackTraceContaining(named));
    }

    @Test
    void healthGoesDownOnlyIfAsked() {
        CONTEXT.withPropertyValues("caudao.health-when-open=down")
                .run(
                        context -> {
                            Testing.resetAll();
                            HealthIndicator indicator = context.getBean(HealthIndicator.class);
                            assertThat(indicator.health().getStatus().getCode()).isEqualTo("UP");
                            context.getBean(Registry.class).get("a").forceOpen();
                            assertThat(indicator.health().getStatus().getCode()).isEqualTo("DOWN");
                        });
    }

    @Test
    void theGuardsOfHttpClientsCanBeLeftOut() {
        CONTEXT.withPropertyValues("caudao.guard-http=false")
                .run(
                        context -> {
                            RestClient.Builder blocking = RestClient.builder();
                            context.getBean(RestClientCustomizer.class).customize(blocking);
                            try (Server server = new Server(Server.reply(200, ""), "close")) {
                                blocking.build()
                                        .get()
                                        .uri(server.origin())
                                        .retrieve()
                                        .toBodilessEntity();
                            }
                            assertThat(context.getBean(Registry.class)).isEmpty();
                            WebClient.Builder reactive = WebClient.builder();
                            context.getBean(WebClientCustomizer.class).customize(reactive);
                            reactive.filters(all -> assertThat(all).isEmpty());
                        });
    }

    @Test
    void resilience4jsRuleCanBeKept() {
        reading("from-resilience4j")
                .run(
                        context -> {
                            Breaker backend = breaker(context, "backend");
                            for (int call = 0; call < 5; call++) {
                                backend.execute(() -> {});
                                assertThat(backend.getState()).isEqualTo(State.CLOSED);
                                fail(backend, new IOException());
                            }
                            assertThat(backend.stats().getRetryAfterMillis()).isEqualTo(60_000);
                        });
    }

    @Test
    void everySampleInTheManualIsRun() throws IOException {
        StringBuilder sources = new StringBuilder();
        try (var files = Files.walk(Path.of("src/test"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                sources.append(Files.readString(file).replaceAll("\\s", ""));
            }
        }
        List<String> samples =
                Pattern.compile("```(?:java|yaml)\n(.*?)```", Pattern.DOTALL)
                        .matcher(Files.readString(Path.of("../../docs/spring.md")))
                        .results()
                        .map(sample -> sample.group(1).replaceAll("\\s", ""))
                        .toList();
        assertThat(samples).isNotEmpty().allMatch(sample -> sources.indexOf(sample) >= 0);
    }
}
