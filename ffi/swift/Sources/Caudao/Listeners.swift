final class Listener: Sendable {
    let isWanted: @Sendable () -> Bool
    let call: @Sendable (Breaker.Event) throws -> Void

    init(_ call: @escaping @Sendable (Breaker.Event) throws -> Void) {
        self.isWanted = { true }
        self.call = call
    }

    init<Owner: AnyObject & Sendable>(
        for owner: Owner, _ call: @escaping @Sendable (Owner, Breaker.Event) throws -> Void
    ) {
        self.isWanted = { [weak owner] in owner != nil }
        self.call = { [weak owner] event in try owner.map { try call($0, event) } }
    }
}

/// The listeners of a breaker or a registry.
final class Listeners: Sendable {
    private let list = Locked<[Listener]>([])
    /// The registry's, which hear each event afterwards.
    private let next: Listeners?

    init(followedBy next: Listeners? = nil) {
        self.next = next
    }

    func add(_ listener: Listener) -> Breaker.Subscription {
        remove { !$0.isWanted() }
        list.with { $0.append(listener) }
        return Breaker.Subscription(listeners: self, listener: listener)
    }

    /// Touching or releasing a listener can run the user's `deinit`, so neither is under the lock.
    func remove(where isUnwanted: (Listener) -> Bool) {
        let unwanted = list.with { $0 }.filter(isUnwanted)
        list.with { $0.removeAll { listener in unwanted.contains { $0 === listener } } }
        withExtendedLifetime(unwanted) {}
    }

    /// Calls those that were listening when the event came, unless they have since been removed.
    func notify(_ event: Breaker.Event) {
        for (list, listener) in snapshot() where list.with({ $0.contains { $0 === listener } }) {
            Log.ifThrown("a listener", of: event.name) { try listener.call(event) }
        }
    }

    private func snapshot() -> [(Locked<[Listener]>, Listener)] {
        list.with { $0.map { (list, $0) } } + (next?.snapshot() ?? [])
    }
}
