internal import CaudaoUniffi

extension Breaker {
    /// The state now, and then each new state. It shows half-open on time, without traffic.
    ///
    /// Each use gives a new stream. A slow reader skips to the latest state; to hear of every
    /// change, use ``onStateChange(_:)``. It ends when its task is cancelled or the breaker is gone.
    public var states: AsyncStream<State> {
        let watcher = Watcher(self)
        return AsyncStream { await watcher.next() }
    }
}

private actor Watcher {
    /// Only the breaker's listener holds this, so the signals end when the breaker does.
    private final class Waker: Sendable {
        let signal: AsyncStream<Void>.Continuation

        init(_ signal: AsyncStream<Void>.Continuation) {
            self.signal = signal
        }

        deinit {
            signal.finish()
        }
    }

    private weak var breaker: Breaker?
    private let subscription: Breaker.Subscription
    private let signals: AsyncStream<Void>
    private let signal: AsyncStream<Void>.Continuation
    private var shown: Breaker.State?

    init(_ breaker: Breaker) {
        let (signals, signal) = AsyncStream<Void>.makeStream(bufferingPolicy: .bufferingNewest(1))
        let waker = Waker(signal)
        self.breaker = breaker
        self.signals = signals
        self.signal = signal
        self.subscription = breaker.onStateChange { _ in waker.signal.yield() }
    }

    deinit {
        subscription.cancel()
    }

    func next() async -> Breaker.State? {
        while let state = breaker?.state {
            if state != shown {
                shown = state
                return state
            }
            let timer = breaker?.operate { $0.nextStateCheckNanos() }.map { wait in
                Task { [signal] in
                    try await Task.sleep(for: .nanoseconds(wait))
                    signal.yield()
                }
            }
            defer { timer?.cancel() }
            // Whether the listener or the timer signals, the answer is the same: look again.
            guard await signals.contains(where: { true }) else { break }
        }
        return nil
    }
}
