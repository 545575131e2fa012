internal import CaudaoNative

/// Everything that is true of a call that has ended. The engine ranks it.
struct Facts {
    var flags: UInt32
    var error: (any Error)?
    var hint: Duration?
    /// The stamp of a call that may have been cancelled.
    var waitingSince: Int64?
}

/// The options that are the user's own code.
struct Classifier: Sendable {
    /// Each under its name in `FILTERS`.
    var filters: [String: Breaker.Option.Filter] = [:]
    var failureOnResult: (@Sendable (Any) throws -> Bool)?
    var retryAfter: (@Sendable (any Error) throws -> Duration?)?
    /// Kept only to be read back. The outer `nil` means that none was given.
    var clock: ManualClock??

    var options: [Breaker.Option] {
        let named = FILTERS.map { Breaker.Option.filter($0.name, filters[$0.name]) }
        let rest: [Breaker.Option] = [
            .failureOnResult(failureOnResult), .retryAfter(retryAfter), .clock(clock ?? nil),
        ]
        return (named + rest).filter { $0.value != nil }
    }

    func flags(for error: any Error) throws -> UInt32 {
        var flags: UInt32 = 0
        for (name, matched, missed) in FILTERS {
            guard let filter = filters[name] else { continue }
            if try filter(error) { return flags | matched }
            flags |= missed
        }
        return flags
    }
}

extension Breaker {
    /// `waitingSince` is the stamp of an async call, and none for a blocking one. `known` is what
    /// an adapter has found out.
    func facts(of error: any Error, waitingSince: Int64?, known: UInt32 = 0) -> Facts {
        let causes = Causes(of: error)
        var facts = Facts(flags: THREW | known, error: error)
        if let rejection = causes.rejection {
            facts.flags |= REJECTED_INSIDE | (rejection.breakerID == id ? REJECTED_BY_SELF : 0)
        }
        // No deadline can cancel blocking work, so its cancellation was on purpose.
        if causes.isOffline || (causes.isCancellation && waitingSince == nil) {
            facts.flags |= INTERRUPTED
        }
        // Many clients answer a task's cancellation with an error of their own.
        if let waitingSince, known & CANCELLED != 0 || causes.isCancellation || Task.isCancelled {
            facts.flags |= CANCELLED
            facts.waitingSince = waitingSince
        }
        let classifier = classifier.with { $0 }
        if facts.flags & SKIPS_FILTERS == 0 {
            let flags = Log.ifThrown("a filter", of: name) { try classifier.flags(for: error) }
            facts.flags |= flags ?? PREDICATE_THREW
        }
        if facts.flags & SKIPS_HINT == 0 {
            let found = causes.lookUp()
            facts.flags |= found.flags
            facts.hint = Log.ifThrown("retryAfter", of: name) {
                guard let retryAfter = classifier.retryAfter else { return found.hint }
                return try retryAfter(error)
            }
        }
        return facts
    }

    func facts(ofResult value: Any) -> Facts {
        let test = classifier.with { $0.failureOnResult }
        let found = caudao_thread_found()
        found.pointee = caudao_found()
        switch Log.ifThrown("failureOnResult", of: name, { try test?(value) == true }) {
        case true? where found.pointee.flags == 0:
            let hint = HTTPCall.response(in: value)?.code.hint
            return Facts(
                flags: MATCHED_FAILURE_ON_RESULT, error: FailedResultError(result: value),
                hint: hint)
        case true?:
            // It matched through `httpFailure`, which knows throttling from a failure.
            return Facts(
                flags: found.pointee.flags, error: FailedResultError(result: value),
                hint: .nanoseconds(found.pointee.hint))
        case false?: return Facts(flags: 0)
        case nil: return Facts(flags: PREDICATE_THREW)
        }
    }
}
