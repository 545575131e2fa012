package caudao.spring;

import caudao.Breaker;
import java.lang.reflect.Method;
import java.util.function.Function;
import java.util.function.Supplier;
import org.reactivestreams.Publisher;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.ResolvableType;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Guards a method that returns any reactive type that Spring knows, or that suspends. */
record ReactiveStyle(ReactiveAdapter adapter) implements GuardedMethod.Style {
    /** Null for any other method. */
    static GuardedMethod.Style of(Method method) {
        Class<?> returned = ResolvableType.forMethodReturnType(method).toClass();
        ReactiveAdapter adapter = ReactiveAdapterRegistry.getSharedInstance().getAdapter(returned);
        if (KotlinDetector.isSuspendingFunction(method)) {
            // Between its proxy and its target, Spring runs one as a Mono, or its Flow as a Flux.
            boolean isFlow = returned.getName().equals("kotlinx.coroutines.flow.Flow");
            adapter =
                    ReactiveAdapterRegistry.getSharedInstance()
                            .getAdapter(isFlow ? Flux.class : Mono.class);
        }
        return adapter == null ? null : new ReactiveStyle(adapter);
    }

    @Override
    public Object call(
            Breaker breaker, Supplier<Object> work, Function<Throwable, Object> fallback) {
        BreakerOperator<Object> guard =
                fallback == null
                        ? BreakerOperator.of(breaker)
                        : BreakerOperator.of(
                                breaker, error -> adapter.toPublisher(fallback.apply(error)));
        Publisher<Object> source = assemble(work);
        return adapter.fromPublisher(
                guard.apply(adapter.isMultiValue() ? Flux.from(source) : Mono.from(source)));
    }

    /** The method runs now, on its caller's thread, as it would with no breaker. */
    private Publisher<Object> assemble(Supplier<Object> work) {
        try {
            return adapter.toPublisher(work.get());
        } catch (Exception error) {
            return Mono.error(error);
        }
    }
}
