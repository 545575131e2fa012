package caudao.spring;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.http.client.ClientHttpRequest;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.ClientHttpRequestInitializer;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.RestClient;

/**
 * Guards the clients of Spring Boot's builders by their request factories, since an interceptor
 * would stop uploads from streaming. An application may set another factory later, so each builder
 * that is a bean gets a proxy, which guards whatever factory it has when it builds.
 */
final class RestClientBuilders implements BeanPostProcessor {
    /** Marks a builder as guarded. Unlike its factory, this stays with it and with its copies. */
    private record Mark(BreakerRequestInterceptor guard) implements ClientHttpRequestInitializer {
        @Override
        public void initialize(ClientHttpRequest request) {}
    }

    static void guard(RestClient.Builder builder, BreakerRequestInterceptor guard) {
        // A builder has no getter for its factory, or for the one that it would choose.
        if (factoryGetter(builder) == null) {
            builder.requestInterceptor(guard);
        } else {
            guardFactory(builder.requestInitializer(new Mark(guard)));
        }
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return bean instanceof RestClient.Builder builder && guardOf(builder) != null
                ? proxy(RestClient.Builder.class, builder)
                : bean;
    }

    private static Method factoryGetter(RestClient.Builder builder) {
        return ReflectionUtils.findMethod(builder.getClass(), "initRequestFactory");
    }

    private static BreakerRequestInterceptor guardOf(RestClient.Builder builder) {
        if (factoryGetter(builder) == null) return null;
        List<ClientHttpRequestInitializer> all = new ArrayList<>();
        builder.requestInitializers(all::addAll);
        for (var initializer : all) {
            if (initializer instanceof Mark mark) return mark.guard();
        }
        return null;
    }

    private static void guardFactory(RestClient.Builder builder) {
        BreakerRequestInterceptor guard = guardOf(builder);
        if (guard == null) return;
        Method getter = factoryGetter(builder);
        ReflectionUtils.makeAccessible(getter);
        var factory = (ClientHttpRequestFactory) ReflectionUtils.invokeMethod(getter, builder);
        builder.requestFactory(guard.guard(factory));
    }

    /** A client gets one too, since its {@code mutate} gives another builder. */
    private static Object proxy(Class<?> type, Object target) {
        return Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> {
                    // Spring's test servers look a builder up by the one that they customized.
                    if (method.getName().equals("equals") && arguments[0] == proxy) return true;
                    if (method.getName().equals("build")) guardFactory((RestClient.Builder) target);
                    Object result = invoke(method, target, arguments);
                    Class<?> returned = method.getReturnType();
                    if (returned != RestClient.Builder.class && returned != RestClient.class) {
                        return result;
                    }
                    return result == target ? proxy : proxy(returned, result);
                });
    }

    private static Object invoke(Method method, Object target, Object[] arguments)
            throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }
}
