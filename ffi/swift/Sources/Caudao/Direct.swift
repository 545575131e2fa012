internal import CaudaoNative

/// What a direct call returns: a ticket, a rejection, a step or a state.
struct Answer {
    private static let reasons = Breaker.RejectReason.allCases

    let bits: Int64

    var isRejection: Bool { bits & REJECTED != 0 }
    var kind: Int64 { bits & KIND }
    var reason: Breaker.RejectReason { Self.reasons[Int(kind)] }
    var time: Duration { .nanoseconds(bits >> TIME_SHIFT) }
}

// What every call does. These go straight to C: a healthy call's two take 10 ns in all, where one
// call through uniffi takes 43. They count no references, so `direct` keeps the engine alive.
extension Breaker {
    /// Makes a direct call, and dispatches the events that came of it.
    @inline(__always) @discardableResult
    func direct(_ function: (_ address: Int64) -> Int64) -> Answer {
        let bits = withExtendedLifetime(self) { function(address) }
        if bits & HAS_EVENTS != 0 {
            precondition(bits != -1, "caudao's native library panicked")
            dispatch()
        }
        return Answer(bits: bits)
    }

    /// Gives a ticket.
    @usableFromInline
    func admit() throws -> Int64 {
        let answer = direct(caudao_direct_admit)
        if answer.isRejection {
            throw rejection(answer)
        }
        return answer.bits
    }

    @inline(never)
    private func rejection(_ answer: Answer) -> any Error {
        func rejection(_ why: SharedExplanation?) -> Rejection {
            Rejection(breakerName: name, breakerID: id, answer: answer, explanation: why)
        }
        // `==` would compare the reasons' raw strings.
        return switch answer.reason {
        case .full: BulkheadFullError(rejection: rejection(nil))
        case .rampUp: CircuitOpenError(rejection: rejection(nil))
        case .open, .halfOpen, .forcedOpen: CircuitOpenError(rejection: rejection(explanation()))
        }
    }

    /// The moment that an async call begins to wait.
    @usableFromInline
    func stamp() -> Int64 {
        withExtendedLifetime(self) { caudao_direct_stamp(address) }
    }

    @inlinable
    func returned<T>(_ ticket: Int64, _ value: T) {
        if mayBeTask(T.self), follow(value, ticket) { return }
        // Only a value that must be classified is boxed.
        if !succeedUnlessClassified(ticket) { classify(ticket, result: value) }
    }

    @usableFromInline
    func succeedUnlessClassified(_ ticket: Int64) -> Bool {
        if classifiesResults.isSet { return false }
        direct { caudao_direct_succeed($0, ticket) }
        return true
    }

    @usableFromInline
    func classify(_ ticket: Int64, result: Any) {
        direct { _ in record(ticket, facts(ofResult: result)) }
    }

    @usableFromInline
    func threw(_ ticket: Int64, _ error: any Error, waitingSince: Int64?) {
        direct { _ in record(ticket, facts(of: error, waitingSince: waitingSince)) }
    }

    /// Finishes a call, and runs none of the user's code. Its answer must go through `direct`.
    func record(_ ticket: Int64, _ facts: Facts, _ policy: Policy = Policy(), retried: UInt32 = 0)
        -> Int64
    {
        if facts.flags == 0 { return caudao_direct_succeed(address, ticket) }
        let waited = facts.waitingSince.map { caudao_direct_since(address, $0) }
        var error = facts.error
        return withUnsafeMutablePointer(to: &error) { error in
            caudao_direct_finish(
                address, ticket, facts.flags, facts.hint?.nanoseconds ?? 0, waited ?? 0, retried,
                policy.retries, policy.retryDelay, policy.timeLeft, { KeptError.keep($0) }, error)
        }
    }
}

/// An error that opened a circuit or may yet, while the engine has its event.
final class KeptError {
    private let error: any Error

    private init(_ error: any Error) {
        self.error = error
    }

    /// `context` points to an optional error. Gives zero for none.
    static func keep(_ context: UnsafeMutableRawPointer?) -> Int64 {
        guard let error = context?.load(as: (any Error)?.self) else { return 0 }
        return Int64(Int(bitPattern: Unmanaged.passRetained(KeptError(error)).toOpaque()))
    }

    /// Before `take`.
    static func peek(_ kept: Int64) -> (any Error)? { at(kept)?.takeUnretainedValue().error }

    /// Once for each `keep`.
    static func take(_ kept: Int64) -> (any Error)? { at(kept)?.takeRetainedValue().error }

    private static func at(_ kept: Int64) -> Unmanaged<KeptError>? {
        UnsafeRawPointer(bitPattern: Int(kept)).map(Unmanaged.fromOpaque)
    }
}
