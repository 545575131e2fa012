package clients;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.State;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestTemplate;

class JavaTest {
    private final HttpClient client = HttpClient.newHttpClient();
    private final HttpRequest hung =
        HttpRequest.newBuilder(URI.create(CasesKt.caseOf("http", "hung").getUrl())).build();

    @Test
    void businessErrorsLeaveTheCircuitClosed() {
        Breaker breaker = new Breaker("service");
        Case taken = CasesKt.caseOf("postgres", "business error");
        String missing = CasesKt.caseOf("http", "business error").getUrl();
        for (int round = 0; round < 5; round++) {
            assertThrows(SQLException.class, () -> breaker.call(() -> {
                try (var database = DriverManager.getConnection(DatabaseTestKt.postgresUrl(taken, "test"))) {
                    return database.createStatement().execute(taken.getRequest());
                }
            }));
            assertThrows(HttpClientErrorException.NotFound.class,
                () -> breaker.call(() -> new RestTemplate().getForObject(missing, String.class)));
        }
        assertEquals(List.of(10, 0, 0), CasesKt.counts(breaker));
    }

    @Test
    void completeOnTimeoutOpensIt() throws Exception {
        Breaker breaker = new Breaker("service");
        for (int round = 0; round < 5; round++) {
            assertNull(breaker.call(() -> client.sendAsync(hung, BodyHandlers.ofString()))
                .completeOnTimeout(null, 50, MILLISECONDS)
                .get());
        }
        assertEquals(State.OPEN, breaker.getState());
    }

    @Test
    void theTimeoutOfInvokeAllIsAFailure() throws Exception {
        Breaker breaker = new Breaker("service", new BreakerOptions().cancelCountsAfter(1, MILLISECONDS));
        Callable<Object> task = () -> breaker.call(() -> client.send(hung, BodyHandlers.ofString()));
        var pool = Executors.newFixedThreadPool(3);
        pool.invokeAll(Collections.nCopies(3, task), 2000, MILLISECONDS);
        pool.shutdown();
        assertTrue(pool.awaitTermination(1, MINUTES));
        assertEquals(List.of(0, 3, 0), CasesKt.counts(breaker));
    }
}
