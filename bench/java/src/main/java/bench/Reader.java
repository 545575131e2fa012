package bench;

import java.util.Objects;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;

/** Reads a publisher that never waits, without the latch that {@code block} would need. */
final class Reader implements CoreSubscriber<Object> {
    private Object last;

    static Object read(Publisher<?> source) {
        Reader reader = new Reader();
        source.subscribe(reader);
        return Objects.requireNonNull(reader.last);
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(Object item) {
        last = item;
    }

    @Override
    public void onError(Throwable error) {
        last = null;
    }

    @Override
    public void onComplete() {}
}
