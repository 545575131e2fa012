package shop;

import static org.assertj.core.api.Assertions.assertThat;

import caudao.Breaker;
import caudao.Stats;
import caudao.spring.CaudaoAutoConfiguration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.util.ClassUtils;
import reactor.netty.http.client.HttpClient;

final class Support {
    static final ApplicationContextRunner CONTEXT =
            new ApplicationContextRunner()
                    .withConfiguration(
                            AutoConfigurations.of(
                                    AopAutoConfiguration.class, CaudaoAutoConfiguration.class));

    private Support() {}

    static List<Long> counts(Breaker breaker) {
        Stats stats = breaker.stats();
        return List.of(stats.getSuccesses(), stats.getFailures(), stats.getIgnored());
    }

    static void assertCounts(Breaker breaker, long successes, long failures, long ignored) {
        assertThat(counts(breaker))
                .as("successes, failures, ignored")
                .containsExactly(successes, failures, ignored);
    }

    /** Spring 6.2 renamed it. */
    static ClientHttpRequestFactory nettyFactory(HttpClient client) {
        String name = "org.springframework.http.client.ReactorClientHttpRequestFactory";
        if (!ClassUtils.isPresent(name, null)) name = name.replace("ClientHttp", "NettyClient");
        try {
            var constructor = Class.forName(name).getConstructor(HttpClient.class);
            return (ClientHttpRequestFactory) constructor.newInstance(client);
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static void waitUntil(BooleanSupplier holds) {
        while (!holds.getAsBoolean()) LockSupport.parkNanos(1_000_000);
    }
}
