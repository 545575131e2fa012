package caudao.spring;

import caudao.Breaker;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.core.KotlinDetector;
import org.springframework.util.ClassUtils;

/** A method that has {@link CircuitBreaker}. */
final class GuardedMethod {
    /** How to guard one kind of return type. The fallback may be null. */
    interface Style {
        Object call(Breaker breaker, Supplier<Object> work, Function<Throwable, Object> fallback);
    }

    private final String name;
    private final Style style;
    private final Fallbacks fallbacks;

    GuardedMethod(String name, Method method, Class<?> type, String fallbackMethod) {
        if ((method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL)) != 0) {
            throw refuse(method, "a proxy cannot guard a private, static or final method");
        }
        this.name = name;
        style = styleOf(method);
        fallbacks = fallbackMethod.isEmpty() ? null : new Fallbacks(method, type, fallbackMethod);
    }

    String name() {
        return name;
    }

    Object invoke(Breaker breaker, MethodInvocation call) {
        return style.call(
                breaker,
                () -> proceed(call),
                fallbacks == null ? null : error -> fallbacks.invoke(call, error));
    }

    static IllegalStateException refuse(Method method, String reason) {
        String place = ClassUtils.getQualifiedMethodName(method);
        return new IllegalStateException("@CircuitBreaker on " + place + ": " + reason);
    }

    /** Throws any error as it is. The proxy lets out those that its method declares. */
    @SuppressWarnings("unchecked")
    static <E extends Throwable> RuntimeException rethrow(Throwable error) throws E {
        throw (E) error;
    }

    private static Style styleOf(Method method) {
        Class<?> returned = method.getReturnType();
        if (returned == CompletableFuture.class || returned == CompletionStage.class) {
            return GuardedMethod::future;
        }
        if (KotlinDetector.isSuspendingFunction(method)
                && !isPresent("kotlinx.coroutines.reactor.MonoKt")) {
            throw refuse(method, "a suspend function needs kotlinx-coroutines-reactor");
        }
        Style reactive = isPresent("reactor.core.publisher.Mono") ? ReactiveStyle.of(method) : null;
        return reactive != null ? reactive : GuardedMethod::plain;
    }

    private static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, GuardedMethod.class.getClassLoader());
    }

    private static Object proceed(MethodInvocation call) {
        try {
            return call.proceed();
        } catch (Throwable error) {
            throw rethrow(error);
        }
    }

    private static Object plain(
            Breaker breaker, Supplier<Object> work, Function<Throwable, Object> fallback) {
        return fallback == null ? breaker.get(work) : breaker.get(work, fallback);
    }

    /** A fallback's future, which stands in for a value. */
    private record Spare(CompletionStage<Object> stage) {}

    private static Object future(
            Breaker breaker, Supplier<Object> work, Function<Throwable, Object> fallback) {
        if (fallback == null) return breaker.callAsync(() -> stage(work.get()));
        CompletableFuture<Object> call =
                breaker.callAsync(
                        () -> stage(work.get()), error -> new Spare(stage(fallback.apply(error))));
        CompletableFuture<Object> result =
                call.thenCompose(value -> value instanceof Spare spare ? spare.stage() : call);
        // A later stage does not pass on that its caller has given up.
        result.whenComplete((value, error) -> call.cancel(true));
        return result;
    }

    @SuppressWarnings("unchecked")
    private static CompletionStage<Object> stage(Object returned) {
        return (CompletionStage<Object>) returned;
    }
}
