package bench;

import caudao.Registry;
import caudao.spring.CaudaoAutoConfiguration;
import caudao.spring.CircuitBreaker;
import io.github.resilience4j.springboot3.circuitbreaker.autoconfigure.CircuitBreakerAutoConfiguration;
import java.util.concurrent.Callable;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import reactor.core.publisher.Mono;

/** One service with each library's annotation. The bare one has no proxy. */
final class Beans {
    public static class Bare {
        public String plain(int id) {
            return Calls.answer;
        }

        public String withFallback(int id) {
            return Calls.answer;
        }

        public Mono<String> mono(int id) {
            return Mono.fromSupplier(() -> Calls.answer);
        }

        public String spare(int id, Exception error) {
            throw new IllegalStateException(error);
        }
    }

    public static class Ours extends Bare {
        @Override
        @CircuitBreaker(name = "bench")
        public String plain(int id) {
            return super.plain(id);
        }

        @Override
        @CircuitBreaker(name = "bench", fallbackMethod = "spare")
        public String withFallback(int id) {
            return super.withFallback(id);
        }

        @Override
        @CircuitBreaker(name = "bench")
        public Mono<String> mono(int id) {
            return super.mono(id);
        }
    }

    public static class Theirs extends Bare {
        @Override
        @io.github.resilience4j.circuitbreaker.annotation.CircuitBreaker(name = "bench")
        public String plain(int id) {
            return super.plain(id);
        }

        @Override
        @io.github.resilience4j.circuitbreaker.annotation.CircuitBreaker(
                name = "bench",
                fallbackMethod = "spare")
        public String withFallback(int id) {
            return super.withFallback(id);
        }

        @Override
        @io.github.resilience4j.circuitbreaker.annotation.CircuitBreaker(name = "bench")
        public Mono<String> mono(int id) {
            return super.mono(id);
        }
    }

    static Callable<Object> subject(String path, String library, Registry registry) {
        Bare service = library.equals("bare") ? new Bare() : bean(library, registry);
        return switch (path) {
            case "annotation" -> () -> service.plain(1);
            case "annotation-fallback" -> () -> service.withFallback(1);
            default -> () -> Reader.read(service.mono(1));
        };
    }

    private static Bare bean(String library, Registry registry) {
        var context = new AnnotationConfigApplicationContext();
        context.register(AopAutoConfiguration.class);
        if (library.equals("caudao")) {
            context.registerBean(Registry.class, () -> registry);
            context.register(CaudaoAutoConfiguration.class, Ours.class);
        } else {
            context.register(CircuitBreakerAutoConfiguration.class, Theirs.class);
        }
        context.refresh();
        return context.getBean(Bare.class);
    }
}
