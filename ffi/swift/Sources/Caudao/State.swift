// These are nested, since SwiftUI has a `State` too. Cases are in the engine's order.
extension Breaker {
    /// Where a circuit stands.
    public enum State: String, CaseIterable, Codable, Sendable {
        /// Calls run, and failures can open the circuit.
        case closed
        /// Calls are rejected until the open period is over.
        case open
        /// A few calls run as probes; the rest are rejected.
        case halfOpen = "half_open"
        /// Calls are rejected until further notice.
        case forcedOpen = "forced_open"
        /// Calls run, and nothing opens the circuit.
        case forcedClosed = "forced_closed"
    }

    /// Why a call did not run.
    public enum RejectReason: String, CaseIterable, Codable, Sendable {
        /// The circuit is open.
        case open
        /// The circuit is half-open, and has all the probes it needs.
        case halfOpen = "half_open"
        /// The circuit is forced open.
        case forcedOpen = "forced_open"
        /// The circuit has just closed, and admits only a share of the calls.
        case rampUp = "ramp_up"
        /// `maxConcurrent` calls are already in flight.
        case full
    }

    /// Why a circuit changed state. It is not an enum, so that a release can add to it.
    public struct Reason: RawRepresentable, Hashable, Sendable, CustomStringConvertible {
        /// The streak of failures reached its threshold.
        public static let consecutiveFailures = Self(rawValue: "consecutive_failures")
        /// The share of failures in the window reached its threshold.
        public static let failureRate = Self(rawValue: "failure_rate")
        /// The default rule found the service failing or hanging, or took that back.
        public static let adaptive = Self(rawValue: "adaptive")
        /// The open period ended.
        public static let openElapsed = Self(rawValue: "open_elapsed")
        /// A probe failed.
        public static let probeFailed = Self(rawValue: "probe_failed")
        /// Enough probes succeeded.
        public static let probesPassed = Self(rawValue: "probes_passed")
        /// Someone tripped, forced or reset the breaker.
        public static let manual = Self(rawValue: "manual")
        /// Exported state was loaded.
        public static let restored = Self(rawValue: "restored")

        /// The spelling that every language uses.
        public let rawValue: String

        public init(rawValue: String) {
            self.rawValue = rawValue
        }

        public var description: String { rawValue }
    }
}

extension Breaker.State {
    static let all = allCases

    init(spelled spelling: String) {
        guard let state = Self(rawValue: spelling) else {
            preconditionFailure("caudao's native library has an unknown state: \(spelling)")
        }
        self = state
    }
}
