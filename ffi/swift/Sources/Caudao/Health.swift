internal import CaudaoUniffi

/// Sums up every breaker that is alive.
public func health() -> Health {
    let all = breakers()
    defer { for breaker in all { _ = breaker.state } }
    return Health(checkHealth(engines: all.map(\.engine)))
}

/// How the process's breakers are doing. Its durations are encoded as seconds.
public struct Health: Encodable, Equatable, Sendable {
    /// One breaker.
    public struct Entry: Equatable, Sendable {
        /// Its name.
        public let name: String
        /// Its state.
        public let state: Breaker.State
        /// Whether it is a shadow breaker, which rejects nothing.
        public let isShadow: Bool
        /// The time until half-open, while the circuit is open.
        public let retryAfter: Duration?
        /// The time since the circuit left `closed`.
        public let unhealthyFor: Duration
        /// The sentence that says why it opened.
        public let explanation: String?
    }

    /// Whether no circuit is rejecting calls.
    public let isHealthy: Bool
    /// How many breakers there are.
    public let total: Int
    /// How many of them are not closed.
    public let open: Int
    /// Up to 200 of them, with those that are not closed first.
    public let breakers: [Entry]

    private enum CodingKeys: String, CodingKey {
        case isHealthy = "healthy"
        case total, open, breakers
    }

    fileprivate init(_ native: NativeHealth) {
        isHealthy = native.healthy
        total = Int(clamping: native.total)
        open = Int(clamping: native.open)
        breakers = native.breakers.map { one in
            Entry(
                name: one.name, state: Breaker.State(spelled: one.state), isShadow: one.shadow,
                retryAfter: one.retryAfterNanos.map { .nanoseconds($0) },
                unhealthyFor: .nanoseconds(one.unhealthyForNanos), explanation: one.explanation)
        }
    }
}

// `Duration` would encode itself as the two halves of a count of attoseconds.
extension Health.Entry: Encodable {
    private enum CodingKeys: CodingKey {
        case name, state, shadow, retryAfter, unhealthyFor, explanation
    }

    public func encode(to encoder: any Encoder) throws {
        var fields = encoder.container(keyedBy: CodingKeys.self)
        try fields.encode(name, forKey: .name)
        try fields.encode(state, forKey: .state)
        try fields.encode(isShadow, forKey: .shadow)
        try fields.encode(retryAfter.map { $0 / .seconds(1) }, forKey: .retryAfter)
        try fields.encode(unhealthyFor / .seconds(1), forKey: .unhealthyFor)
        try fields.encode(explanation, forKey: .explanation)
    }
}
