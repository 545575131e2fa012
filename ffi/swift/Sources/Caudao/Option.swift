internal import CaudaoUniffi

extension Breaker {
    /// One setting of a breaker. `nil` switches it off or, if it cannot be off, means its default.
    public struct Option: Sendable, CustomStringConvertible {
        /// Its name, such as `openFor`.
        public let name: String
        /// An `Int`, a `Double`, a `Duration`, a `Bool`, a ``Limit``, a clock or a function.
        public let value: (any Sendable)?
        let apply: @Sendable (inout Settings) -> Void

        public var description: String { "\(name): \(value.map { "\($0)" } ?? "nil")" }
    }

    /// What `maxConcurrent` takes in place of a number.
    public enum Limit: Sendable {
        /// The breaker finds the limit.
        case auto
    }
}

extension Breaker.Option {
    init(_ native: NativeOption) {
        self.init(name: native.name, value: native.value.plain) { $0.engine.append(native) }
    }

    static func filter(_ name: String, _ filter: Filter?) -> Self {
        Self(name: name, value: filter) { $0.classifier.filters[name] = filter }
    }

    private static func engine(_ name: String, _ value: NativeValue?) -> Self {
        Self(NativeOption(name: name, value: value ?? .off))
    }
}

extension Breaker.Option {
    /// Open on this many failures in a row, in place of the default rule.
    public static func consecutiveFailures(_ failures: Int?) -> Self {
        engine("consecutiveFailures", failures?.native)
    }

    /// Open when this share of the window's results, above 0 and at most 1, are failures.
    public static func failureRate(_ share: Double?) -> Self {
        engine("failureRate", share.map { .number(value: $0) })
    }

    /// The time that `failureRate` looks back over. The default is 10 seconds.
    public static func window(_ time: Duration?) -> Self { engine("window", time?.native) }

    /// Look at the last so many results, in place of `window`.
    public static func windowCalls(_ calls: Int?) -> Self { engine("windowCalls", calls?.native) }

    /// The fewest results that `failureRate` needs. The default is 10, or a smaller `windowCalls`.
    public static func minCalls(_ calls: Int?) -> Self { engine("minCalls", calls?.native) }

    /// A call that has run this long is a failure at that moment, even if it never returns.
    public static func slowCall(_ time: Duration?) -> Self { engine("slowCall", time?.native) }

    /// A call that is cancelled after waiting this long is a failure. The default rule uses the
    /// usual latency, and 1.5 seconds until it knows that. Other rules use 5 seconds.
    public static func cancelCountsAfter(_ time: Duration?) -> Self {
        engine("cancelCountsAfter", time?.native)
    }

    /// The open period. The default is 3 seconds, or what the default rule finds fitting.
    public static func openFor(_ time: Duration?) -> Self { engine("openFor", time?.native) }

    /// Double the open period after each failed recovery, up to this.
    public static func maxOpenFor(_ time: Duration?) -> Self { engine("maxOpenFor", time?.native) }

    /// Shorten each open period by a random share of at most this, from 0 to 1.
    public static func jitter(_ share: Double?) -> Self {
        engine("jitter", share.map { .number(value: $0) })
    }

    /// The cap on a server's Retry-After hint. The default is 60 seconds.
    public static func maxRetryAfter(_ time: Duration?) -> Self {
        engine("maxRetryAfter", time?.native)
    }

    /// Count throttling, such as an HTTP 429, as a failure. By default it is ignored.
    public static func countThrottling(_ isOn: Bool?) -> Self {
        engine("countThrottling", isOn.map { .flag(value: $0) })
    }

    /// Retries may be this share of the calls, after a reserve of 50. The default is 0.2,
    /// and `nil` sets no limit.
    public static func retryBudget(_ share: Double?) -> Self {
        engine("retryBudget", share.map { .number(value: $0) })
    }

    /// The successes that close a half-open circuit. The default is 1.
    public static func probes(_ successes: Int?) -> Self { engine("probes", successes?.native) }

    /// An unreported probe gives up its slot after this. The default is 10 seconds.
    public static func probeTimeout(_ time: Duration?) -> Self {
        engine("probeTimeout", time?.native)
    }

    /// After recovery, raise the admitted share of calls from 10% to 100% over this time.
    public static func rampUp(_ time: Duration?) -> Self { engine("rampUp", time?.native) }

    /// The most calls in flight, probes aside.
    public static func maxConcurrent(_ calls: Int?) -> Self {
        engine("maxConcurrent", calls?.native)
    }

    /// With `.auto` the breaker finds the limit, and sets none on a service that keeps up.
    public static func maxConcurrent(_ limit: Breaker.Limit) -> Self {
        engine("maxConcurrent", .auto)
    }

    /// Decide and report as usual, but reject nothing.
    public static func shadow(_ isOn: Bool?) -> Self {
        engine("shadow", isOn.map { .flag(value: $0) })
    }

    /// The default rule, which is on unless `consecutiveFailures` or `failureRate` is given.
    public static func adaptive(_ isOn: Bool?) -> Self {
        engine("adaptive", isOn.map { .flag(value: $0) })
    }

    /// A clock for tests, or `nil` for the system's.
    public static func clock(_ clock: ManualClock?) -> Self {
        Self(name: "clock", value: clock) {
            $0.clock = clock.map { .manual(clock: $0.native) } ?? .system
            $0.classifier.clock = .some(clock)
        }
    }
}

extension Breaker.Option {
    /// Picks out errors. If it throws, that is logged and the call is ignored.
    public typealias Filter = @Sendable (any Error) throws -> Bool

    /// Errors that say nothing about the service.
    public static func ignoreOn(_ filter: Filter?) -> Self {
        Self.filter("ignoreOn", filter)
    }

    /// Errors that prove that the service answers, such as a declined card.
    public static func successOn(_ filter: Filter?) -> Self {
        Self.filter("successOn", filter)
    }

    /// The only errors that are failures. Those that match no filter are then ignored.
    public static func failureOn(_ filter: Filter?) -> Self {
        Self.filter("failureOn", filter)
    }

    /// Types of error that say nothing about the service.
    public static func ignoreOn<each E: Error>(_ types: repeat (each E).Type) -> Self {
        ignoreOn(matching(repeat each types))
    }

    /// Types of error that prove that the service answers.
    public static func successOn<each E: Error>(_ types: repeat (each E).Type) -> Self {
        successOn(matching(repeat each types))
    }

    /// The only types of error that are failures.
    public static func failureOn<each E: Error>(_ types: repeat (each E).Type) -> Self {
        failureOn(matching(repeat each types))
    }

    /// Returned values that are failures. They get the retries and the fallback, and with no
    /// fallback the caller gets the last one.
    public static func failureOnResult(_ isFailure: (@Sendable (Any) throws -> Bool)?) -> Self {
        Self(name: "failureOnResult", value: isFailure) {
            $0.classifier.failureOnResult = isFailure
        }
    }

    /// Returned values of one type that are failures. Values of other types are successes.
    public static func failureOnResult<T>(
        of type: T.Type, _ isFailure: @escaping @Sendable (T) throws -> Bool
    ) -> Self {
        failureOnResult { try ($0 as? T).map(isFailure) ?? false }
    }

    /// Reads the server's Retry-After hint from an error, in place of a ``CodedError``'s own. If it
    /// throws, or gives a negative one, the failure counts without a hint.
    public static func retryAfter(_ hint: (@Sendable (any Error) throws -> Duration?)?) -> Self {
        Self(name: "retryAfter", value: hint) { $0.classifier.retryAfter = hint }
    }

    private static func matching<each E: Error>(_ types: repeat (each E).Type) -> Filter {
        func matching<One: Error>(_: One.Type) -> @Sendable (any Error) -> Bool { { $0 is One } }
        var filters: [@Sendable (any Error) -> Bool] = []
        repeat filters.append(matching(each types))
        return { [filters] error in filters.contains { $0(error) } }
    }
}
