package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static shop.Support.assertCounts;

import caudao.Breaker;
import caudao.BreakerOptions;
import caudao.BulkheadFullException;
import caudao.CircuitOpenException;
import caudao.ManualClock;
import caudao.Registry;
import caudao.State;
import caudao.spring.BreakerOperator;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

class OperatorTest {
    private final ManualClock time = new ManualClock();
    private final Registry registry = new Registry(new BreakerOptions().clock(time));
    private final Breaker breaker = registry.get("quotes");
    private final BreakerOperator<String> guard = BreakerOperator.of(breaker);
    private final BreakerOperator<String> guardWithSpare =
            BreakerOperator.of(breaker, error -> Mono.just(error.getClass().getSimpleName()));

    @Test
    void theSampleInTheManual() {
        Mono<String> quote = Mono.never();

        Mono<String> guarded =
                quote.timeout(Duration.ofMillis(200))
                        .transform(
                                BreakerOperator.of(
                                        registry.get("quotes"), error -> Mono.just("no quote")));

        assertThat(guarded.block()).isEqualTo("no quote");
        assertCounts(breaker, 0, 1, 0);
    }

    @Test
    void aValueAndAnEmptyEndAreOneSuccessEach() {
        assertThat(Mono.just("a").transform(guard).block()).isEqualTo("a");
        assertThat(Mono.<String>empty().transform(guard).block()).isNull();
        assertThat(Flux.just("a", "b").transform(guard).limitRate(1).toIterable()).hasSize(2);
        assertThat(Flux.<String>empty().transform(guard).toIterable()).isEmpty();
        assertCounts(breaker, 4, 0, 0);
    }

    @Test
    void aRejectionNeverReachesTheSource() {
        AtomicInteger subscriptions = new AtomicInteger();
        Mono<String> down =
                Mono.<String>error(new IOException()).doFirst(subscriptions::incrementAndGet);
        assertThatThrownBy(down.transform(guard).retry(9)::block)
                .isInstanceOf(CircuitOpenException.class);
        assertThat(down.flux().transform(guardWithSpare).blockLast())
                .isEqualTo("CircuitOpenException");
        assertThat(subscriptions).hasValue(5);
    }

    @Test
    void noFallbackRunsForAnAnswerOrAfterAnItem() {
        Exception answer = new RuntimeException(new SQLException("taken", "23505"));
        Exception down = new IllegalStateException();
        assertThatThrownBy(Mono.<String>error(answer).transform(guardWithSpare)::block)
                .isSameAs(answer);
        Flux<String> broken = Flux.just("a").concatWith(Mono.error(down));
        assertThatThrownBy(broken.transform(guardWithSpare)::blockLast).isSameAs(down);
        assertCounts(breaker, 1, 1, 0);
    }

    @Test
    void aFailedResultGetsTheFallbackOrElseReachesTheCaller() {
        breaker.reconfigure(new BreakerOptions().failureOnResult("bad"::equals));
        Mono<String> bad = Mono.just("bad");
        BreakerOperator<String> declining =
                BreakerOperator.of(
                        breaker,
                        error -> {
                            throw (RuntimeException) error;
                        });
        assertThat(bad.transform(guardWithSpare).block()).isEqualTo("FailedResultException");
        assertThat(bad.transform(guard).block()).isEqualTo("bad");
        assertThat(bad.transform(declining).block()).isEqualTo("bad");
        assertCounts(breaker, 0, 3, 0);
    }

    @Test
    void aFirstItemPassesAProbeAndLeavingAfterItIsASuccess() {
        breaker.trip();
        time.advance(Duration.ofSeconds(3));
        Disposable watch = Flux.just("a").concatWith(Flux.never()).transform(guard).subscribe();
        assertThat(breaker.getState()).isEqualTo(State.CLOSED);
        watch.dispose();
        assertCounts(breaker, 1, 0, 0);
    }

    @Test
    void cancellingFreesTheSlotAndCountsAfterALongWait() {
        breaker.reconfigure(new BreakerOptions().maxConcurrent(1));
        Mono<String> hang = Mono.<String>never().transform(guardWithSpare);
        hang.subscribe().dispose();
        Disposable patient = hang.subscribe();
        assertThat(hang.block()).isEqualTo(BulkheadFullException.class.getSimpleName());
        time.advance(Duration.ofSeconds(5));
        patient.dispose();
        assertCounts(breaker, 0, 1, 1);
    }

    @Test
    void timeoutsAroundAHangAreSeenAfterManyHealthyCalls() {
        Mono.just("a").transform(guard).repeat(1999).blockLast();
        for (int call = 0; call < 3; call++) {
            Disposable waiting = Mono.<String>never().transform(guard).subscribe();
            time.advance(Duration.ofSeconds(5));
            waiting.dispose();
        }
        assertCounts(breaker, 2000, 3, 0);
    }

    @Test
    void theContextReachesTheSource() {
        Mono<String> user = Mono.deferContextual(context -> Mono.just(context.get("user")));
        assertThat(user.transform(guard).contextWrite(Context.of("user", "an")).block())
                .isEqualTo("an");
    }
}
