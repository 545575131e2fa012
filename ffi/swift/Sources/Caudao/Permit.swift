internal import CaudaoNative

extension Breaker {
    /// Asks permission for one call, to be reported by hand.
    ///
    /// - Throws: ``CircuitOpenError`` or ``BulkheadFullError`` if the call must not run.
    public func acquire() throws -> Permit {
        Permit(self, ticket: try admit())
    }

    /// Like ``acquire()``, for a caller that does not need the reason.
    public func tryAcquire() -> Permit? {
        let answer = direct(caudao_direct_admit)
        return answer.isRejection ? nil : Permit(self, ticket: answer.bits)
    }

    /// Permission to make one call. Only its first report counts, and a permit that is released
    /// unreported is ignored.
    public final class Permit: Sendable {
        let breaker: Breaker
        /// None once it has been reported.
        private let ticket: Locked<Int64?>
        let since: Int64

        init(_ breaker: Breaker, ticket: Int64) {
            self.breaker = breaker
            self.ticket = Locked(ticket)
            self.since = breaker.stamp()
        }

        deinit {
            finish(Facts(flags: ABANDONED))
        }

        /// The service answered.
        public func success() {
            finish(Facts(flags: 0))
        }

        /// The service is in trouble.
        ///
        /// If this opens the circuit, `error` goes into the event, and the period is at least
        /// `retryAfter`, up to `maxRetryAfter`. A negative hint is no hint.
        public func failure(_ error: (any Error)? = nil, retryAfter: Duration? = nil) {
            finish(Facts(flags: REPORTED_FAILURE, error: error, hint: retryAfter))
        }

        /// The service gave this status or code, which the breaker judges. An HTTP status from 100 to
        /// 299 is a success.
        public func report(_ code: ServiceCode) {
            if code.isHealthy { return success() }
            let error = FailedResultError(result: code)
            finish(Facts(flags: THREW | code.flags, error: error, hint: code.hint))
        }

        /// The call says nothing about the service.
        public func ignore() {
            finish(Facts(flags: REPORTED_IGNORED))
        }

        /// The service has begun to answer, with headers or a first item.
        ///
        /// This stops the `slowCall` clock, and passes a probe at once. For any other call the
        /// later report decides; if none comes, it is a success.
        public func answered() {
            update { ticket in
                ticket = ticket.map { caudao_direct_answered(breaker.address, $0) }
                return ticket
            }
        }

        var isUnreported: Bool { ticket.with { $0 != nil } }

        /// For async work.
        func facts(of error: any Error, known: UInt32 = 0) -> Facts {
            breaker.facts(of: error, waitingSince: since, known: known)
        }

        /// Gives the next step, unless the permit had been reported.
        @discardableResult
        func finish(_ facts: Facts) -> Answer? {
            update { $0.take().map { breaker.record($0, facts) } }
        }

        /// The engine is called under the lock, so a report that loses a race returns only once the
        /// winner's is counted. Listeners hear after the lock, since they may report this permit.
        @discardableResult
        private func update(_ change: (inout Int64?) -> Int64?) -> Answer? {
            ticket.with(change).map { bits in breaker.direct { _ in bits } }
        }
    }
}
