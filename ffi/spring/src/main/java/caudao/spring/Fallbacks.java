package caudao.spring;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.KotlinDetector;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** The methods that a {@link CircuitBreaker#fallbackMethod} names, by the error that each takes. */
final class Fallbacks {
    private final Map<Class<?>, Method> byError = new HashMap<>();

    Fallbacks(Method guarded, Class<?> type, String name) {
        for (Method method : ReflectionUtils.getUniqueDeclaredMethods(type)) {
            if (method.getName().equals(name) && !method.isBridge() && fits(method, guarded)) {
                List<Class<?>> taken = parameters(method);
                // For one type of error, that which also takes the arguments wins.
                byError.merge(
                        taken.get(taken.size() - 1),
                        method,
                        (one, other) -> parameters(one).size() > 1 ? one : other);
            }
        }
        if (byError.isEmpty()) {
            throw GuardedMethod.refuse(
                    guarded,
                    "no fallback method \"%s\" has its return type and takes an exception, alone or after the same arguments"
                            .formatted(name));
        }
    }

    /** Throws the error if no method takes it. */
    Object invoke(MethodInvocation call, Throwable error) {
        try {
            for (Class<?> type = error.getClass(); type != null; type = type.getSuperclass()) {
                Method method = byError.get(type);
                if (method == null) continue;
                Object[] arguments = arguments(method, call.getArguments(), error);
                return AopUtils.invokeJoinpointUsingReflection(call.getThis(), method, arguments);
            }
            throw error;
        } catch (Throwable thrown) {
            throw GuardedMethod.rethrow(thrown);
        }
    }

    private static Object[] arguments(Method method, Object[] given, Throwable error) {
        int before = parameters(method).size() - 1;
        Object[] arguments = new Object[method.getParameterCount()];
        System.arraycopy(given, 0, arguments, 0, before);
        arguments[before] = error;
        if (suspends(method)) arguments[before + 1] = given[given.length - 1];
        return arguments;
    }

    private static boolean fits(Method method, Method guarded) {
        List<Class<?>> taken = parameters(method);
        return !taken.isEmpty()
                && Throwable.class.isAssignableFrom(taken.remove(taken.size() - 1))
                && (taken.isEmpty() || taken.equals(parameters(guarded)))
                && suspends(method) == suspends(guarded)
                && ClassUtils.isAssignable(returned(guarded), returned(method));
    }

    private static Class<?> returned(Method method) {
        return ResolvableType.forMethodReturnType(method).toClass();
    }

    /** Without the continuation that Kotlin adds to a suspend function. */
    private static List<Class<?>> parameters(Method method) {
        List<Class<?>> types = new ArrayList<>(List.of(method.getParameterTypes()));
        if (suspends(method)) types.remove(types.size() - 1);
        return types;
    }

    private static boolean suspends(Method method) {
        return KotlinDetector.isSuspendingFunction(method);
    }
}
