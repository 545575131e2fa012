package bench;

import caudao.Breaker;
import caudao.Registry;
import caudao.spring.BreakerOperator;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.reactor.circuitbreaker.operator.CircuitBreakerOperator;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Each fork runs one path with one library, which has its default options. */
@State(Scope.Benchmark)
public class Calls {
    /** Not a constant, so that the JIT cannot fold the work away. */
    static String answer = "42";

    @Param("mono")
    public String path;

    @Param("bare")
    public String library;

    private final Registry registry = new Registry();
    private Callable<Object> subject;

    @Setup
    public void prepare() throws Exception {
        subject =
                switch (path) {
                    case "mono" -> {
                        Mono<String> mono = Mono.fromSupplier(() -> answer).transform(operator());
                        yield () -> Reader.read(mono);
                    }
                    case "flux" -> {
                        Flux<String> flux = Flux.just(answer, answer, answer).transform(operator());
                        yield () -> Reader.read(flux);
                    }
                    case "future" -> future();
                    case "grpc", "rest-client", "web-client" ->
                            Clients.subject(path, library.equals("caudao") ? registry : null);
                    default -> Beans.subject(path, library, registry);
                };
        subject.call();
        // The default rule learns its service from successes that are spread over ten seconds.
        if (library.equals("caudao") && Report.WITH_PEER.contains(path)) Thread.sleep(10_000);
    }

    @Benchmark
    public Object call() throws Exception {
        return subject.call();
    }

    @TearDown
    public void check() {
        long counted = 0;
        for (Breaker breaker : registry) counted += breaker.stats().getSuccesses();
        if (library.equals("caudao") && counted < 1000)
            throw new IllegalStateException("unguarded");
    }

    private UnaryOperator<Publisher<String>> operator() {
        return switch (library) {
            case "caudao" -> BreakerOperator.of(registry.get("bench"));
            case "Resilience4j" -> CircuitBreakerOperator.of(CircuitBreaker.ofDefaults("bench"));
            default -> UnaryOperator.identity();
        };
    }

    private Callable<Object> future() {
        Breaker ours = registry.get("bench");
        CircuitBreaker theirs = CircuitBreaker.ofDefaults("bench");
        return switch (library) {
            case "caudao" -> () -> ours.callAsync(Calls::later).join();
            case "Resilience4j" ->
                    () -> theirs.executeCompletionStage(Calls::later).toCompletableFuture().join();
            default -> () -> later().join();
        };
    }

    private static CompletableFuture<String> later() {
        return CompletableFuture.completedFuture(answer);
    }
}
