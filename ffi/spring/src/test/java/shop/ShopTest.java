package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static shop.Support.assertCounts;

import caudao.BreakerOptions;
import caudao.ManualClock;
import caudao.Registry;
import caudao.State;
import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Import;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** A whole application, which has done nothing but add the dependency, through an outage. */
class ShopTest {
    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @Import(Prices.class)
    @RestController
    static class Shop {
        @Autowired private Prices prices;

        @GetMapping("/{item}")
        String price(@PathVariable String item) {
            return prices.priceOf(item);
        }
    }

    @Test
    void anOutageAndItsRecovery() throws Exception {
        try (Server service = new Server(Server.reply(200, "250"), "close");
                var shop =
                        SpringApplication.run(
                                Shop.class,
                                "--spring.config.name=shop",
                                "--spring.main.banner-mode=off",
                                "--server.address=127.0.0.1",
                                "--server.port=0",
                                "--management.endpoint.health.show-details=always",
                                "--management.endpoints.web.exposure.include=health,metrics",
                                "--prices.url=" + service.origin())) {
            String port = shop.getEnvironment().getProperty("local.server.port");
            RestClient visitor = RestClient.create("http://127.0.0.1:" + port);
            Registry registry = shop.getBean(Registry.class);
            ManualClock time = new ManualClock();
            registry.reconfigure(new BreakerOptions().clock(time));
            assertThat(registry).extracting(it -> it.getName()).containsExactly("prices");
            assertThat(get(visitor, "/tea", String.class)).isEqualTo("250");

            service.answer(500, "");
            for (int visit = 0; visit < 10; visit++) {
                assertThat(get(visitor, "/tea", String.class)).isEqualTo("ask us about tea");
            }
            assertThat(service.requests).hasValue(4);
            assertThat(registry.get("prices").stats().getRetryAfterMillis()).isEqualTo(10_000);
            assertCounts(registry.get(service.origin()), 1, 3, 0);

            JsonNode health = get(visitor, "/actuator/health", JsonNode.class);
            assertThat(health.at("/components/caudao/status").asText()).isEqualTo("UP");
            assertThat(health.at("/components/caudao/details/breakers"))
                    .anyMatch(
                            it ->
                                    it.path("name").asText().equals("prices")
                                            && it.path("state").asText().equals("open"));
            String rejections = "/actuator/metrics/caudao.rejections?tag=name:prices";
            assertThat(get(visitor, rejections, JsonNode.class).at("/measurements/0/value").asInt())
                    .isEqualTo(7);

            service.answer(200, "260");
            time.advance(Duration.ofSeconds(10));
            assertThat(get(visitor, "/tea", String.class)).isEqualTo("260");
            assertThat(registry.get("prices").getState()).isEqualTo(State.CLOSED);

            WebClient client = shop.getBean(WebClient.Builder.class).build();
            client.get().uri(service.origin()).retrieve().bodyToMono(String.class).block();
            assertCounts(registry.get(service.origin()), 3, 3, 0);
        }
    }

    private static <T> T get(RestClient client, String path, Class<T> type) {
        return client.get().uri(path).retrieve().body(type);
    }
}
