internal import CaudaoUniffi

extension Breaker {
    /// The evidence on which a circuit opened. It never holds an error's message, since that can
    /// hold secrets.
    public struct Explanation: Hashable, Sendable, CustomStringConvertible {
        /// A sentence, such as `5 calls failed in a row over 40 ms, the last with HTTP 503`.
        public let description: String
        /// What kind of evidence it was.
        public let rule: Rule
        /// The calls that failed or got no answer.
        public let failures: Int
        /// The calls that those were among.
        public let calls: Int
        /// The time that they covered. It is zero for a window of calls.
        public let lasted: Duration
        /// The probes that have failed since.
        public let failedProbes: Int
        /// The type of the last failure's error. For one of Foundation's, its domain and code.
        public let errorType: String?
        /// The last failure's code, such as `SQLSTATE 08006`.
        public let code: String?
        /// The last failure's HTTP status.
        public let status: Int?

        init(_ native: NativeExplanation) {
            description = native.text
            rule = Rule(rawValue: native.rule)
            failures = Int(clamping: native.failures)
            calls = Int(clamping: native.calls)
            lasted = .nanoseconds(native.lastedNanos)
            failedProbes = Int(clamping: native.failedProbes)
            errorType = native.errorType
            code = native.code
            status = native.status.map(Int.init(clamping:))
        }
    }

    /// A kind of evidence. It is not an enum, so that a release can add to it.
    public struct Rule: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
        /// Calls failed with no success between them.
        public static let consecutiveFailures = Self(rawValue: "consecutive_failures")
        /// Too large a share of the calls failed.
        public static let failureRate = Self(rawValue: "failure_rate")
        /// Calls went unanswered for far longer than usual.
        public static let hang = Self(rawValue: "hang")
        /// Someone tripped or forced the breaker.
        public static let manual = Self(rawValue: "manual")
        /// It was open in exported state that was loaded.
        public static let restored = Self(rawValue: "restored")

        /// The spelling that every language uses.
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        public var description: String { rawValue }
    }

    /// Asking the engine would make each rejection many times slower, so its answer is kept until
    /// the next dispatch.
    func explanation() -> SharedExplanation? {
        keptExplanation.with { kept in
            if kept == nil { kept = engine.explanation().map(SharedExplanation.init) }
            return kept
        }
    }
}

/// One explanation for many rejections, each of which then counts only one reference.
final class SharedExplanation: Sendable {
    let value: Breaker.Explanation

    init(_ native: NativeExplanation) {
        value = Breaker.Explanation(native)
    }
}

extension NativeFailure {
    /// An error's type and the first code among its causes, or only the code of a result.
    init(_ error: any Error) {
        let result = (error as? FailedResultError)?.result
        let code =
            result.map { $0 as? ServiceCode ?? HTTPCall.response(in: $0)?.code }
            ?? Causes(of: error).code
        self.init(
            errorType: result == nil ? Causes.typeName(of: error) : "",
            family: code?.family ?? NO_CODE, code: code?.code ?? "",
            status: UInt16(clamping: code?.status ?? 0))
    }
}
