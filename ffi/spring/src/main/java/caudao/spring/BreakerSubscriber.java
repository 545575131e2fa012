package caudao.spring;

import caudao.Breaker;
import caudao.RejectedException;
import caudao.internal.TrackedCall;
import org.reactivestreams.Subscription;
import reactor.core.CorePublisher;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * One subscription through a {@link BreakerOperator}. Each end is counted before it is passed on.
 */
final class BreakerSubscriber<T> implements CoreSubscriber<T>, Subscription {
    /** Marks an error that the operator's fallback is to stand in for. */
    static final class FallBack extends RuntimeException {
        /** Null for a rejection. */
        private final TrackedCall call;

        FallBack(Throwable error, TrackedCall call) {
            super(null, error, false, false);
            this.call = call;
        }

        void wasReplaced() {
            if (call != null) call.fellBack();
        }
    }

    private final CoreSubscriber<? super T> actual;
    private final boolean isMono;
    private final boolean hasFallback;
    private TrackedCall call;
    private Subscription upstream;
    private boolean hasValue;
    private boolean valueFailed;

    BreakerSubscriber(CoreSubscriber<? super T> actual, boolean isMono, boolean hasFallback) {
        this.actual = actual;
        this.isMono = isMono;
        this.hasFallback = hasFallback;
    }

    void run(Breaker breaker, CorePublisher<? extends T> source) {
        try {
            call = TrackedCall.subscription(breaker);
        } catch (RejectedException rejection) {
            Operators.error(actual, hasFallback ? new FallBack(rejection, null) : rejection);
            return;
        }
        try {
            source.subscribe(this);
        } catch (Throwable fatal) {
            call.threw(fatal);
            throw fatal;
        }
    }

    @Override
    public Context currentContext() {
        return actual.currentContext();
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        upstream = subscription;
        actual.onSubscribe(this);
    }

    @Override
    public void onNext(T value) {
        if (isMono) {
            hasValue = true;
            Throwable failure = call.returned(value);
            if (failure != null && hasFallback) {
                valueFailed = true;
                actual.onError(new FallBack(failure, call));
                return;
            }
        } else {
            call.answered();
        }
        actual.onNext(value);
    }

    @Override
    public void onError(Throwable error) {
        if (valueFailed) return;
        actual.onError(call.threw(error) && hasFallback ? new FallBack(error, call) : error);
    }

    @Override
    public void onComplete() {
        if (valueFailed) return;
        if (!hasValue) call.succeeded();
        actual.onComplete();
    }

    @Override
    public void request(long count) {
        upstream.request(count);
    }

    @Override
    public void cancel() {
        call.cancelled();
        upstream.cancel();
    }
}
