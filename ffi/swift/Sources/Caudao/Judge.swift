internal import CaudaoUniffi

/// How a call ended, as the engine is told it.
struct Ending {
    private static let noHint: Int64 = -1

    let kind: NativeEnding
    let detail: Int64

    init(_ kind: NativeEnding, detail: Int64 = noHint) {
        self.kind = kind
        self.detail = detail
    }

    init(_ kind: NativeEnding, hint: Duration?) {
        self.init(kind, detail: hint?.clampedNanoseconds ?? Self.noHint)
    }
}

/// The options that are the user's own code. It gathers facts, and the engine gives the verdict.
struct Judge: Sendable {
    private static let order = filterOrder()

    /// Each under the ending that a match gives.
    var filters: [NativeEnding: Breaker.Option.Filter] = [:]
    var failureOnResult: (@Sendable (Any) throws -> Bool)?
    var retryAfter: (@Sendable (any Error) throws -> Duration?)?

    /// Throws if a predicate does.
    func filter(_ error: any Error) throws -> NativeEnding {
        let unmatched: NativeEnding =
            filters[.matchedFailureOn] == nil ? .raised : .raisedOutsideFailureOn
        return try Self.order.first { try filters[$0]?(error) == true } ?? unmatched
    }
}

extension Breaker {
    /// `waitingSince` is the stamp of an async call, and none for a blocking one.
    func ending(for error: any Error, waitingSince: Int64?) -> Ending {
        let causes = Causes(of: error)
        if let rejection = causes.rejection {
            return Ending(.rejected, detail: rejection.breakerID)
        }
        // Many clients answer a task's cancellation with an error of their own.
        if let waitingSince, causes.isCancellation || Task.isCancelled {
            return Ending(.cancelled, detail: waitingSince)
        }
        if causes.isCancellation {
            return Ending(.withdrawn)
        }
        if causes.isOffline {
            return Ending(.ignore)
        }
        let judge = judge.with { $0 }
        let kind = logIfThrown("a predicate") { try judge.filter(error) } ?? .predicateRaised
        guard kind == .raised || kind == .matchedFailureOn else { return Ending(kind) }
        // The failure is no less real for want of a hint.
        return Ending(kind, hint: logIfThrown("retryAfter") { try judge.retryAfter?(error) })
    }

    /// None for a success.
    func ending(forResult value: Any) -> Ending? {
        let test = judge.with { $0.failureOnResult }
        let isFailure = logIfThrown("a predicate") { try test?(value) == true }
        guard let isFailure else { return Ending(.predicateRaised) }
        return isFailure ? Ending(.failure, hint: HTTPCall.hint(in: value)) : nil
    }

    private func logIfThrown<T>(_ what: String, _ work: () throws -> T?) -> T? {
        do {
            return try work()
        } catch {
            Log.mistake("\(what) of circuit \(name.debugDescription) threw", error)
            return nil
        }
    }
}
