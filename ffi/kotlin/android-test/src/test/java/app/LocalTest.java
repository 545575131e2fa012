package app;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.CircuitOpenException;
import caudao.ManualClock;
import caudao.State;
import java.io.IOException;
import org.junit.Test;

public class LocalTest {
    @Test
    public void tripsAndRecovers() throws Exception {
        ManualClock clock = new ManualClock();
        Breaker breaker = new Breaker("prices", new BreakerOptions().clock(clock));
        for (int call = 0; call < 5; call++) {
            assertThrows(IOException.class, () -> breaker.call(LocalTest::down));
        }
        assertThrows(CircuitOpenException.class, () -> breaker.call(() -> "42"));

        clock.advance(3, SECONDS);
        assertEquals("42", breaker.call(() -> "42"));
        assertEquals(State.CLOSED, breaker.getState());
    }

    private static String down() throws IOException {
        throw new IOException("down");
    }
}
