internal import CaudaoUniffi

extension Breaker {
    /// A change of state.
    public struct Event: Sendable {
        /// The breaker's name.
        public let name: String
        /// The state before.
        public let from: State
        /// The state after.
        public let to: State
        /// Why it changed.
        public let reason: Reason
        /// The error that caused it, if any. For a result, it is a ``FailedResultError``.
        public let error: (any Error)?
        /// Why the circuit opened, unless it is now closed.
        public let explanation: Explanation?
    }

    /// A way to remove a listener. It keeps nothing alive, and dropping it removes nothing.
    public struct Subscription: Sendable {
        weak var listeners: Listeners?
        weak var listener: Listener?

        /// Removes the listener. An event that another thread is dispatching may still reach it.
        public func cancel() {
            guard let listener else { return }
            listeners?.remove { $0 === listener }
        }
    }

    /// Calls `listener` for each change of state: in order, one at a time, with no lock held, and
    /// on a thread that is using the breaker. If it throws, that is logged and all else goes on.
    ///
    /// The breaker keeps what the closure captures. If that owns the breaker, use
    /// ``onStateChange(for:_:)``.
    @discardableResult
    public func onStateChange(_ listener: @escaping @Sendable (Event) throws -> Void)
        -> Subscription
    {
        add(Listener(listener))
    }

    /// Calls `listener` for as long as `owner` lives, without keeping it alive.
    @discardableResult
    public func onStateChange<Owner: AnyObject & Sendable>(
        for owner: Owner, _ listener: @escaping @Sendable (Owner, Event) throws -> Void
    ) -> Subscription {
        add(Listener(for: owner, listener))
    }

    private func add(_ listener: Listener) -> Subscription {
        // Catching up first, so that the listener does not hear of changes from before its time.
        _ = state
        return listeners.add(listener)
    }

    @inline(never)
    func dispatch() {
        // An order can change the explanation without an event.
        keptExplanation.with { $0 = nil }
        guard engine.beginDispatch() else { return }
        while let pending = nextEvent() {
            let error = KeptError.take(pending.cause)
            Log.write(pending)
            guard let change = pending.change else { continue }
            let event = Event(
                name: name, from: State(spelled: change.fromState),
                to: State(spelled: change.toState), reason: Reason(rawValue: change.reason),
                error: error, explanation: change.explanation.map(Explanation.init))
            listeners.notify(event)
        }
    }

    private func nextEvent() -> NativeEvent? {
        if let error = engine.nextCause().flatMap(KeptError.peek) {
            engine.describeFailure(failure: NativeFailure(error))
        }
        defer { keptExplanation.with { $0 = nil } }
        return engine.nextEvent()
    }
}
