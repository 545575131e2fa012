package samples;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.CallPolicy;
import caudao.CircuitOpenException;
import caudao.FailedResultException;
import caudao.FailoverException;
import caudao.Failures;
import caudao.ManualClock;
import caudao.Permit;
import caudao.Registry;
import caudao.Rejections;
import caudao.State;
import caudao.Subscription;
import caudao.micrometer.BreakerMetrics;
import caudao.okhttp.BreakerInterceptor;
import caudao.okhttp.Clients;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import okhttp3.OkHttpClient;
import org.junit.jupiter.api.Test;

class JavaTest {
    private static String fetch(String page) throws IOException {
        return switch (page) {
            case "missing" -> throw new FileNotFoundException();
            case "prices" -> throw new IOException("down");
            default -> page;
        };
    }

    private static CompletableFuture<String> fetchLater(String page) {
        return page.equals("prices") ? new CompletableFuture<>() : CompletableFuture.completedFuture(page);
    }

    @Test
    void theSamplesInTheManual() throws Exception {
        Map<String, String> cache = new HashMap<>(Map.of("prices", "cached", "news", "old"));

        Breaker pages = new Breaker("pages", new BreakerOptions()
            .consecutiveFailures(5)
            .openFor(Duration.ofSeconds(10))
            .successOn(FileNotFoundException.class));

        String home = pages.call(() -> fetch("home"));
        String prices = pages.get(() -> cache.get("prices"), error -> "unavailable");
        pages.execute(() -> cache.remove("news"));

        CallPolicy patient = new CallPolicy().retries(2).deadline(Duration.ofSeconds(30));
        String about = pages.call(patient, () -> fetch("about"));

        CompletableFuture<String> later = pages.callAsync(
            patient.timeout(Duration.ofMillis(200)), () -> fetchLater("prices"), error -> "unavailable");

        assertEquals(List.of("home", "cached", "about"), List.of(home, prices, about));
        assertEquals("unavailable", later.join());
        assertEquals(Map.of("prices", "cached"), cache);
        assertThrows(FileNotFoundException.class, () -> pages.call(() -> fetch("missing")));
        assertEquals(List.of(5L, 3L), List.of(pages.stats().getSuccesses(), pages.stats().getFailures()));
    }

    /** It declares no exception, and no lambda needs a cast. */
    @Test
    void uncheckedFormsRetryFallBackAndReject() {
        Breaker pages = new Breaker("pages", new BreakerOptions().consecutiveFailures(7).clock(new ManualClock()));
        CallPolicy twice = new CallPolicy().retries(1).retryDelay(Duration.ZERO);
        Supplier<String> down = () -> {
            throw new IllegalStateException("down");
        };

        assertEquals("up", pages.get(() -> "up"));
        assertEquals("down", pages.get(down, Throwable::getMessage));
        assertEquals("down", pages.get(twice, down, Throwable::getMessage));
        assertThrows(IllegalStateException.class, () -> pages.get(twice, down));
        assertThrows(IllegalStateException.class, () -> pages.execute(twice, down::get));

        assertEquals(7, pages.stats().getFailures());
        assertThrows(CircuitOpenException.class, () -> pages.execute(() -> {}));
        CompletableFuture<String> rejected = pages.callAsync(() -> fetchLater("home"));
        assertTrue(rejected.handle((page, error) -> error instanceof CircuitOpenException).join());
        assertEquals("spare", pages.callAsync(() -> fetchLater("home"), error -> "spare").join());
    }

    @Test
    void aPolicyIsChecked() {
        Breaker pages = new Breaker("pages");
        CallPolicy timed = new CallPolicy().timeout(Duration.ofSeconds(1));
        Exception error = assertThrows(IllegalArgumentException.class, () -> pages.get(timed, () -> ""));
        assertTrue(error.getMessage().contains("callAsync"), error.getMessage());
        error = assertThrows(
            IllegalArgumentException.class, () -> pages.callAsync(timed.retries(-1), () -> fetchLater("home")));
        assertTrue(error.getMessage().startsWith("retries must"), error.getMessage());
    }

    @Test
    void aHintIsADuration() {
        Breaker pages = new Breaker("pages", new BreakerOptions()
            .consecutiveFailures(1)
            .retryAfter(error -> Duration.ofSeconds(20))
            .clock(new ManualClock()));
        assertThrows(IOException.class, () -> pages.callBlocking(0, 0, SECONDS, () -> fetch("prices")));
        assertEquals(20_000, pages.stats().getRetryAfterMillis());
    }

    @Test
    void permitsListenersAndHints() throws Exception {
        ManualClock time = new ManualClock();
        Breaker pages = new Breaker("pages", new BreakerOptions()
            .consecutiveFailures(2)
            .off("cancelCountsAfter")
            .retryAfter(MILLISECONDS, error -> 1L)
            .failureOnResult(page -> page == null)
            .clock(time));
        List<State> heard = new ArrayList<>();

        try (Subscription subscription = pages.onStateChange(event -> heard.add(event.getTo()))) {
            pages.call(() -> null);
            try (Permit permit = pages.acquire()) {
                permit.failure(null, 30, SECONDS);
            }
        }
        time.advance(1, SECONDS);
        CircuitOpenException rejection = assertThrows(CircuitOpenException.class, pages::acquire);
        assertEquals(29_000, rejection.getRetryAfterMillis());
        assertEquals(29_000, pages.stats().getRetryAfterMillis());
        assertEquals(1000, pages.stats().getUnhealthyForMillis());
        assertTrue(Rejections.isRejection(new RuntimeException(rejection)));

        pages.reset();
        assertEquals("spare", pages.callBlocking(5, 0, SECONDS, () -> fetch("prices"), e -> "spare"));
        assertEquals(4, pages.stats().getFailures());
        assertEquals(List.of(State.OPEN), heard);
    }

    @Test
    void failoverAndDeadlines() throws Exception {
        Registry mirrors = new Registry(new BreakerOptions().maxConcurrent(BreakerOptions.AUTO));
        String page = mirrors.failoverBlocking(List.of("eu", "us"), region -> fetch(region));

        assertEquals("eu", page);
        FailoverException error = assertThrows(
            FailoverException.class, () -> mirrors.failoverBlocking(List.of("prices"), JavaTest::fetch));
        assertEquals("down", error.getErrors().get("prices").getMessage());

        Breaker pages = new Breaker("pages", new BreakerOptions().retryAfter(SECONDS, e -> 30L));
        assertThrows(IOException.class, () -> pages.callBlocking(2, 0, 20, SECONDS, () -> fetch("prices")));
        assertEquals(1, pages.stats().getFailures());
    }

    public record Reply(int statusCode) {}

    @Test
    void verdictsAndFailedResults() throws Exception {
        Breaker pages = new Breaker("pages", new BreakerOptions()
            .failureOn(Failures::isFailure)
            .failureOnResult(Failures::isHttpFailure)
            .countThrottling(true));

        Object given = pages.<Object>call(() -> new Reply(429), error -> error);
        assertEquals(new Reply(429), ((FailedResultException) given).getResult());
        assertEquals(new Reply(503), pages.callBlocking(1, 0, SECONDS, () -> new Reply(503)));
        assertEquals(3, pages.stats().getFailures());
        assertFalse(Failures.isFailure(new SQLException("taken", "23505")));
    }

    @Test
    void registriesInterceptorsAndMetrics() {
        Registry tenants = new Registry(2, new BreakerOptions().consecutiveFailures(1));
        SimpleMeterRegistry meters = new SimpleMeterRegistry();
        try (BreakerMetrics metrics = new BreakerMetrics(tenants)) {
            metrics.bindTo(meters);
            tenants.get("acme").trip();
            assertEquals(1, meters.get("caudao.opened").functionCounter().count());
        }
        assertEquals(1, tenants.size());
        assertEquals(tenants, new BreakerInterceptor(tenants, r -> r.url().host()).getRegistry());
        assertEquals(1, Clients.addBreakerInterceptor(new OkHttpClient.Builder()).interceptors().size());
    }

    @Test
    void eachMethodSetsItsOwnOption() {
        refuses("consecutiveFailures", options -> options.consecutiveFailures(-1));
        refuses("failureRate", options -> options.failureRate(-1));
        refuses("window", options -> options.window(-1, SECONDS));
        refuses("window", options -> options.window(Duration.ofSeconds(-1)));
        refuses("windowCalls", options -> options.windowCalls(-1));
        refuses("minCalls", options -> options.minCalls(-1));
        refuses("slowCall", options -> options.slowCall(-1, SECONDS));
        refuses("slowCall", options -> options.slowCall(Duration.ofSeconds(-1)));
        refuses("cancelCountsAfter", options -> options.cancelCountsAfter(-1, SECONDS));
        refuses("cancelCountsAfter", options -> options.cancelCountsAfter(Duration.ofSeconds(-1)));
        refuses("openFor", options -> options.openFor(-1, SECONDS));
        refuses("openFor", options -> options.openFor(Duration.ofSeconds(-1)));
        refuses("maxOpenFor", options -> options.maxOpenFor(-1, SECONDS));
        refuses("maxOpenFor", options -> options.maxOpenFor(Duration.ofSeconds(-1)));
        refuses("jitter", options -> options.jitter(-1));
        refuses("maxRetryAfter", options -> options.maxRetryAfter(-1, SECONDS));
        refuses("maxRetryAfter", options -> options.maxRetryAfter(Duration.ofSeconds(-1)));
        refuses("probes", options -> options.probes(-1));
        refuses("probeTimeout", options -> options.probeTimeout(-1, SECONDS));
        refuses("probeTimeout", options -> options.probeTimeout(Duration.ofSeconds(-1)));
        refuses("rampUp", options -> options.rampUp(-1, SECONDS));
        refuses("rampUp", options -> options.rampUp(Duration.ofSeconds(-1)));
        refuses("maxConcurrent", options -> options.maxConcurrent(-1));
        refuses("retryBudget", options -> options.retryBudget(-1));
    }

    private static void refuses(String option, UnaryOperator<BreakerOptions> set) {
        BreakerOptions options = set.apply(new BreakerOptions());
        Exception error = assertThrows(IllegalArgumentException.class, () -> new Breaker("x", options));
        assertTrue(error.getMessage().startsWith(option + " must"), error.getMessage());
    }
}
