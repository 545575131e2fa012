package shop;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static shop.Support.CONTEXT;
import static shop.Support.assertCounts;
import static shop.Support.waitUntil;

import caudao.Breaker;
import caudao.CircuitOpenException;
import caudao.Registry;
import caudao.RejectedException;
import caudao.spring.CircuitBreaker;
import java.io.IOException;
import java.net.ConnectException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration;
import org.springframework.boot.autoconfigure.jdbc.DataSourceTransactionManagerAutoConfiguration;
import org.springframework.boot.autoconfigure.transaction.TransactionAutoConfiguration;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class AnnotationTest {
    static class Service implements Function<String, String> {
        @CircuitBreaker(name = "${service.name:service}")
        public String bare(Callable<String> work) throws Exception {
            return work.call();
        }

        @CircuitBreaker(name = "service", fallbackMethod = "spare")
        public String plain(int count, Callable<String> work) throws Exception {
            return work.call();
        }

        private String spare(int count, Callable<String> work, IOException error) {
            return "spare " + count;
        }

        private String spare(RejectedException error) {
            return "rejected";
        }

        private String spare(RuntimeException error) throws SQLException {
            throw new SQLException(error);
        }

        @Override
        @CircuitBreaker(name = "service", fallbackMethod = "spare")
        public String apply(String text) {
            return text;
        }

        @CircuitBreaker(name = "service", fallbackMethod = "spareFuture")
        public CompletionStage<String> future(Callable<CompletableFuture<String>> work)
                throws Exception {
            return work.call();
        }

        CompletableFuture<String> spareFuture(Exception error) {
            return completedFuture(error.getClass().getSimpleName());
        }

        @CircuitBreaker(name = "service")
        public CompletableFuture<String> bareFuture() {
            return completedFuture("up");
        }

        @CircuitBreaker(name = "service", fallbackMethod = "spareMono")
        public Mono<String> mono(Callable<Mono<String>> work) throws Exception {
            return work.call();
        }

        Mono<String> spareMono(Exception error) {
            return Mono.just(error.getClass().getSimpleName());
        }

        @CircuitBreaker(name = "service", fallbackMethod = "spareFlux")
        public Flux<String> flux(Flux<String> source) {
            return source;
        }

        Flux<String> spareFlux(Flux<String> source, IOException error) {
            return Flux.just("spare", "items");
        }
    }

    private interface Check {
        void run(Service service, Breaker breaker) throws Exception;
    }

    private static void check(Check check) {
        CONTEXT.withBean(Service.class)
                .withPropertyValues("caudao.defaults.consecutive-failures=100")
                .run(
                        context ->
                                check.run(
                                        context.getBean(Service.class),
                                        context.getBean(Registry.class).get("service")));
    }

    private static <T> Callable<T> throwing(Exception error) {
        return () -> {
            throw error;
        };
    }

    @Test
    void aPlainCallGivesItsOwnResultOrErrorOrARejection() {
        check(
                (service, breaker) -> {
                    IOException down = new IOException();
                    assertThat(service.bare(() -> "up")).isEqualTo("up");
                    assertThatThrownBy(() -> service.bare(throwing(down))).isSameAs(down);
                    assertCounts(breaker, 1, 1, 0);
                    breaker.forceOpen();
                    assertThatThrownBy(() -> service.bare(() -> "up"))
                            .isInstanceOf(CircuitOpenException.class);
                });
    }

    @Test
    void theFallbackWithTheClosestErrorRunsAndNoneForAnAnswer() {
        check(
                (service, breaker) -> {
                    Exception unmatched = new Exception();
                    Exception answer = new RuntimeException(new SQLException("taken", "23505"));
                    assertThat(service.plain(2, throwing(new ConnectException())))
                            .isEqualTo("spare 2");
                    assertThatThrownBy(
                                    () -> service.plain(2, throwing(new IllegalStateException())))
                            .isInstanceOf(SQLException.class);
                    assertThatThrownBy(() -> service.plain(2, throwing(unmatched)))
                            .isSameAs(unmatched);
                    assertThatThrownBy(() -> service.plain(2, throwing(answer))).isSameAs(answer);
                    assertCounts(breaker, 1, 3, 0);
                    breaker.forceOpen();
                    assertThat(service.plain(2, () -> "up")).isEqualTo("rejected");
                    Function<String, String> throughABridge = service;
                    assertThat(throughABridge.apply("up")).isEqualTo("rejected");
                });
    }

    @Test
    void aFutureIsCountedWhenItCompletes() {
        check(
                (service, breaker) -> {
                    CompletableFuture<String> pending = new CompletableFuture<>();
                    CompletionStage<String> result = service.future(() -> pending);
                    assertCounts(breaker, 0, 0, 0);
                    pending.complete("up");
                    assertThat(result).isCompletedWithValue("up");
                    assertThat(service.future(() -> failedFuture(new IOException())))
                            .isCompletedWithValue("IOException");
                    assertThat(service.future(throwing(new IOException())))
                            .isCompletedWithValue("IOException");
                    assertCounts(breaker, 1, 2, 0);
                    breaker.forceOpen();
                    assertThat(service.future(() -> pending))
                            .isCompletedWithValue("CircuitOpenException");
                    assertThatThrownBy(service.bareFuture()::join)
                            .hasCauseInstanceOf(CircuitOpenException.class);
                });
    }

    @Test
    void givingUpOnAFutureReachesTheWork() {
        check(
                (service, breaker) -> {
                    var pending =
                            List.of(
                                    new CompletableFuture<String>(),
                                    new CompletableFuture<String>());
                    service.future(() -> pending.get(0)).toCompletableFuture().cancel(true);
                    service.future(() -> pending.get(1))
                            .toCompletableFuture()
                            .orTimeout(10, MILLISECONDS);
                    waitUntil(() -> pending.stream().allMatch(CompletableFuture::isCancelled));
                    assertCounts(breaker, 0, 1, 1);
                });
    }

    @Test
    void eachSubscriptionIsACall() {
        check(
                (service, breaker) -> {
                    Mono<String> up = service.mono(() -> Mono.just("up"));
                    assertCounts(breaker, 0, 0, 0);
                    assertThat(up.repeat(1).toIterable()).containsExactly("up", "up");
                    assertThat(service.mono(() -> Mono.error(new IOException())).block())
                            .isEqualTo("IOException");
                    assertThat(service.mono(throwing(new IOException())).block())
                            .isEqualTo("IOException");
                    assertThat(service.flux(Flux.just("a", "b")).toIterable())
                            .containsExactly("a", "b");
                    assertThat(service.flux(Flux.error(new IOException())).toIterable())
                            .containsExactly("spare", "items");
                    assertCounts(breaker, 3, 3, 0);
                    breaker.forceOpen();
                    assertThat(up.block()).isEqualTo("CircuitOpenException");
                    assertThatThrownBy(service.flux(Flux.empty())::blockLast)
                            .isInstanceOf(CircuitOpenException.class);
                });
    }

    static class Orders {
        private final JdbcTemplate database;

        Orders(DataSource source) {
            database = new JdbcTemplate(source);
            database.execute("create table orders (id int)");
        }

        @Transactional
        @CircuitBreaker(name = "orders", fallbackMethod = "count")
        public int place() {
            database.update("insert into orders values (1)");
            throw new IllegalStateException("the second step failed");
        }

        int count(Exception error) {
            return database.queryForObject("select count(*) from orders", Integer.class);
        }
    }

    @Test
    void aTransactionRollsBackBeforeTheFallbackRuns() {
        CONTEXT.withConfiguration(
                        AutoConfigurations.of(
                                DataSourceAutoConfiguration.class,
                                DataSourceTransactionManagerAutoConfiguration.class,
                                TransactionAutoConfiguration.class))
                .withBean(Orders.class)
                .run(context -> assertThat(context.getBean(Orders.class).place()).isZero());
    }

    public interface Remote {
        @GetExchange
        @CircuitBreaker(name = "remote", fallbackMethod = "spare")
        String get();

        default String spare(Exception error) {
            return "spare";
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anHttpInterfaceIsGuarded(boolean aopIsAutomatic) throws Exception {
        try (Server server = new Server(Server.reply(503, ""), "close")) {
            var adapter = RestClientAdapter.create(RestClient.create(server.origin()));
            Remote remote =
                    HttpServiceProxyFactory.builderFor(adapter).build().createClient(Remote.class);
            CONTEXT.withBean(Remote.class, () -> remote)
                    .withPropertyValues("spring.aop.auto=" + aopIsAutomatic)
                    .run(
                            context -> {
                                assertThat(context.getBean(Remote.class).get()).isEqualTo("spare");
                                assertCounts(
                                        context.getBean(Registry.class).get("remote"), 0, 1, 0);
                            });
        }
    }

    static class WrongFallback {
        @CircuitBreaker(name = "a", fallbackMethod = "spare")
        public String call(int count) {
            return "";
        }

        int spare(Exception wrongResult) {
            return 0;
        }

        String spare(long wrongArgument, Exception error) {
            return "";
        }
    }

    static class Private {
        @CircuitBreaker(name = "a")
        private void call() {}
    }

    static class Final {
        @CircuitBreaker(name = "a")
        public final void call() {}
    }

    @ParameterizedTest
    @ValueSource(classes = {WrongFallback.class, Private.class, Final.class})
    void aMethodThatCannotBeGuardedFailsAtStartUpAndIsNamed(Class<?> type) {
        CONTEXT.withBean(type)
                .run(
                        context ->
                                assertThat(context)
                                        .getFailure()
                                        .hasMessageContaining(
                                                "@CircuitBreaker on " + type.getName() + ".call"));
    }
}
