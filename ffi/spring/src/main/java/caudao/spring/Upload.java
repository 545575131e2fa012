package caudao.spring;

import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.client.reactive.ClientHttpRequest;
import org.springframework.http.client.reactive.ClientHttpRequestDecorator;
import org.springframework.web.reactive.function.BodyInserter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Tells a body whose source failed from a connection that did, which WebClient reports alike. */
final class Upload {
    private volatile boolean hasFailed;
    private volatile boolean writeFailed;

    boolean hasFailed() {
        return hasFailed;
    }

    Mono<Void> insert(
            BodyInserter<?, ? super ClientHttpRequest> body,
            ClientHttpRequest output,
            BodyInserter.Context context) {
        return body.insert(new Output(output), context)
                .doOnError(error -> hasFailed |= !writeFailed);
    }

    /** A connector sends a Mono in one piece, so it must stay one. */
    private <T> Publisher<T> watch(Publisher<T> source) {
        return source instanceof Mono<T> mono
                ? mono.doOnError(error -> hasFailed = true)
                : Flux.from(source).doOnError(error -> hasFailed = true);
    }

    private final class Output extends ClientHttpRequestDecorator {
        Output(ClientHttpRequest output) {
            super(output);
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            return super.writeWith(watch(body)).doOnError(error -> writeFailed = true);
        }

        @Override
        public Mono<Void> writeAndFlushWith(
                Publisher<? extends Publisher<? extends DataBuffer>> body) {
            return super.writeAndFlushWith(watch(body)).doOnError(error -> writeFailed = true);
        }

        @Override
        public Mono<Void> setComplete() {
            return super.setComplete().doOnError(error -> writeFailed = true);
        }
    }
}
