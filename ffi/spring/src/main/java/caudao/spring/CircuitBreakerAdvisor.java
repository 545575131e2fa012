package caudao.spring;

import caudao.Registry;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.core.MethodClassKey;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.env.Environment;

/** Finds the methods that have {@link CircuitBreaker}, and sends their calls through breakers. */
final class CircuitBreakerAdvisor extends StaticMethodMatcherPointcutAdvisor
        implements SmartInitializingSingleton {
    /** Outside a transaction, which must roll back before a fallback hides its error. */
    private static final int ORDER = LOWEST_PRECEDENCE - 3;

    private final Map<Class<?>, Map<Method, GuardedMethod>> byClass = new ConcurrentHashMap<>();
    private final Map<MethodClassKey, GuardedMethod> byCall = new ConcurrentHashMap<>();
    private final Supplier<Registry> registry;
    private final Environment environment;

    /** An advisor is made before ordinary beans may be, so the registry comes later. */
    CircuitBreakerAdvisor(Supplier<Registry> registry, Environment environment) {
        this.registry = registry;
        this.environment = environment;
        setOrder(ORDER);
        setClassFilter(type -> !guardsOf(type).isEmpty());
        setAdvice((MethodInterceptor) this::invoke);
    }

    @Override
    public boolean matches(Method method, Class<?> type) {
        return guardOf(method, type) != null;
    }

    /** Checks the names, and lets health and metrics show the breakers before their first calls. */
    @Override
    public void afterSingletonsInstantiated() {
        for (var guards : byClass.values()) {
            guards.values().forEach(guard -> registry.get().get(guard.name()));
        }
    }

    private Object invoke(MethodInvocation call) throws Exception {
        Method method = call.getMethod();
        Class<?> type = call.getThis().getClass();
        GuardedMethod guard = byCall.get(new MethodClassKey(method, type));
        if (guard == null) {
            guard = guardOf(method, type);
            byCall.put(new MethodClassKey(method, type), guard);
        }
        return guard.invoke(registry.get().get(guard.name()), call);
    }

    private GuardedMethod guardOf(Method method, Class<?> type) {
        return guardsOf(type).get(AopUtils.getMostSpecificMethod(method, type));
    }

    /** It reads all of a class at once, so that any mistake stops the bean from being made. */
    private Map<Method, GuardedMethod> guardsOf(Class<?> type) {
        if (!AnnotationUtils.isCandidateClass(type, CircuitBreaker.class)) return Map.of();
        return byClass.computeIfAbsent(type, this::read);
    }

    private Map<Method, GuardedMethod> read(Class<?> type) {
        MethodIntrospector.MetadataLookup<GuardedMethod> lookup = method -> read(method, type);
        Map<Method, GuardedMethod> guards = new HashMap<>();
        // For a bean that is itself a proxy, such as an HTTP interface, these are the interface's.
        MethodIntrospector.selectMethods(type, lookup)
                .forEach(
                        (method, guard) ->
                                guards.put(AopUtils.getMostSpecificMethod(method, type), guard));
        return guards;
    }

    private GuardedMethod read(Method method, Class<?> type) {
        var annotation = AnnotatedElementUtils.findMergedAnnotation(method, CircuitBreaker.class);
        if (annotation == null) return null;
        String name = environment.resolveRequiredPlaceholders(annotation.name());
        return new GuardedMethod(name, method, type, annotation.fallbackMethod());
    }
}
