internal import CaudaoUniffi

extension Breaker {
    /// A breaker's counters at one moment. Totals are exact under threads.
    public struct Stats: Equatable, Sendable {
        /// The state at that moment.
        public let state: State
        /// Calls ever reported as successes.
        public let successes: Int
        /// Calls ever reported as failures.
        public let failures: Int
        /// Calls ever ignored.
        public let ignored: Int
        /// Calls ever rejected, including those that `shadow` let run.
        public let rejected: Int
        /// The same, with a count for every reason.
        public let rejectedByReason: [RejectReason: Int]
        /// Calls that ever outlasted `slowCall`.
        public let slow: Int
        /// How often the state has changed to open.
        public let opened: Int
        /// Failures in a row, now.
        public let streak: Int
        /// Results in the window, now. Zero without `failureRate`.
        public let windowCalls: Int
        /// Failures in the window, now.
        public let windowFailures: Int
        /// The most calls that may be in flight, now. None without `maxConcurrent`, and while
        /// `.auto` sees no need for a limit.
        public let limit: Int?
        /// Calls in flight, now. Zero without `maxConcurrent`.
        public let inFlight: Int
        /// The time until half-open, while the circuit is open.
        public let retryAfter: Duration?
        /// The time since the circuit left `closed`. Alert on this, since an outage alternates
        /// between open and half-open.
        public let unhealthyFor: Duration
        /// Why the circuit opened, until it is closed again.
        public let explanation: Explanation?

        init(_ stats: NativeStats) {
            let byReason = zip(
                RejectReason.allCases, stats.rejectedByReason.map(Int.init(clamping:)))
            state = State(spelled: stats.state)
            successes = Int(clamping: stats.successes)
            failures = Int(clamping: stats.failures)
            ignored = Int(clamping: stats.ignored)
            rejected = Int(clamping: stats.rejected)
            rejectedByReason = Dictionary(uniqueKeysWithValues: byReason)
            slow = Int(clamping: stats.slow)
            opened = Int(clamping: stats.opened)
            streak = Int(clamping: stats.streak)
            windowCalls = Int(clamping: stats.windowCalls)
            windowFailures = Int(clamping: stats.windowFailures)
            limit = stats.limit.map(Int.init(clamping:))
            inFlight = Int(clamping: stats.inFlight)
            retryAfter = stats.retryAfterNanos.map { .nanoseconds($0) }
            unhealthyFor = .nanoseconds(stats.unhealthyForNanos)
            explanation = stats.explanation.map(Explanation.init)
        }
    }
}
