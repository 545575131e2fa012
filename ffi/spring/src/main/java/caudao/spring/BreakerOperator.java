package caudao.spring;

import caudao.Breaker;
import caudao.FailedResultException;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.reactivestreams.Publisher;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxOperator;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoOperator;

/**
 * Makes each subscription to a {@code Mono} or a {@code Flux} one call through a breaker. Give it
 * to {@code transform}. A rejected subscription never reaches the source, and ends with the
 * rejection as its error.
 */
public final class BreakerOperator<T> implements UnaryOperator<Publisher<T>> {
    private final Breaker breaker;
    private final Function<Throwable, ? extends Publisher<? extends T>> fallback;

    private BreakerOperator(
            Breaker breaker, Function<Throwable, ? extends Publisher<? extends T>> fallback) {
        this.breaker = breaker;
        this.fallback = fallback;
    }

    /** An operator with no fallback. */
    public static <T> BreakerOperator<T> of(Breaker breaker) {
        return new BreakerOperator<>(breaker, null);
    }

    /** The fallback stands in after a rejection, or after a failure before the first item. */
    public static <T> BreakerOperator<T> of(
            Breaker breaker, Function<Throwable, ? extends Publisher<? extends T>> fallback) {
        return new BreakerOperator<>(breaker, fallback);
    }

    @Override
    public Publisher<T> apply(Publisher<T> source) {
        if (source instanceof Mono<T> mono) {
            Mono<T> guarded = new GuardedMono(mono);
            return fallback == null ? guarded : guarded.onErrorResume(it -> Mono.from(resume(it)));
        }
        Flux<T> guarded = new GuardedFlux(Flux.from(source));
        return fallback == null ? guarded : guarded.onErrorResume(this::resume);
    }

    @SuppressWarnings("unchecked")
    private Publisher<? extends T> resume(Throwable signal) {
        if (!(signal instanceof BreakerSubscriber.FallBack marked)) return Mono.error(signal);
        Throwable error = signal.getCause();
        try {
            Publisher<? extends T> spare = fallback.apply(error);
            marked.wasReplaced();
            return spare;
        } catch (Exception thrown) {
            // A fallback that throws the error it was given has declined to stand in.
            return thrown == error && error instanceof FailedResultException failed
                    ? Mono.justOrEmpty((T) failed.getResult())
                    : Mono.error(thrown);
        }
    }

    private final class GuardedMono extends MonoOperator<T, T> {
        GuardedMono(Mono<T> source) {
            super(source);
        }

        @Override
        public void subscribe(CoreSubscriber<? super T> actual) {
            new BreakerSubscriber<T>(actual, true, fallback != null).run(breaker, source);
        }
    }

    private final class GuardedFlux extends FluxOperator<T, T> {
        GuardedFlux(Flux<T> source) {
            super(source);
        }

        @Override
        public void subscribe(CoreSubscriber<? super T> actual) {
            new BreakerSubscriber<T>(actual, false, fallback != null).run(breaker, source);
        }
    }
}
