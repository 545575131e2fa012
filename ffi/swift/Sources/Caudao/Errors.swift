internal import CaudaoUniffi
import Foundation

/// A call that did not run. It is neither a failure nor a success.
public protocol RejectedError: LocalizedError, CustomStringConvertible {
    /// The name of the breaker that rejected the call.
    var breakerName: String { get }
    /// Why it did.
    var reason: Breaker.RejectReason { get }
    /// The time until half-open, when the reason is `open`.
    var retryAfter: Duration? { get }
    /// Why the circuit opened. There is none when the reason is `full` or `rampUp`.
    var explanation: Breaker.Explanation? { get }
}

extension RejectedError {
    public var errorDescription: String? { description }
}

/// A rejection by a circuit that is open, half-open, forced open or ramping up.
public struct CircuitOpenError: RejectedError {
    let rejection: Rejection

    public var breakerName: String { rejection.breakerName }
    public var reason: Breaker.RejectReason { rejection.answer.reason }
    public var retryAfter: Duration? { rejection.retryAfter }
    public var explanation: Breaker.Explanation? { rejection.explanation?.value }
    public var description: String { rejection.message }
}

/// A rejection because `maxConcurrent` calls are in flight.
public struct BulkheadFullError: RejectedError {
    let rejection: Rejection

    public var breakerName: String { rejection.breakerName }
    public var reason: Breaker.RejectReason { .full }
    public var retryAfter: Duration? { nil }
    public var explanation: Breaker.Explanation? { nil }
    public var description: String { rejection.message }
}

/// Whether an error is a breaker's rejection, was caused by one, or is a group of only those.
public func isRejection(_ error: any Error) -> Bool {
    Causes(of: error).rejection != nil
}

/// An attempt that was cancelled for outlasting its timeout, or the call's deadline.
public struct TimeoutError: LocalizedError, CustomStringConvertible, Equatable {
    /// The timeout or the deadline.
    public let after: Duration

    public var description: String { "the call timed out after \(after)" }
    public var errorDescription: String? { description }
}

/// What a fallback is given when `failureOnResult` has called the last result a failure. If the
/// fallback throws it, the caller gets the result. An event or a ``FailoverError`` can hold one too.
public struct FailedResultError: LocalizedError, CustomStringConvertible, @unchecked Sendable {
    /// What the work returned, the response that a session got, or the code reported on a permit.
    public let result: Any

    public var description: String { "the call's result is a failure" }
    public var errorDescription: String? { description }
}

/// An option, a name, a duration or saved state that was refused. Nothing has changed.
public struct InvalidArgumentError: LocalizedError, CustomStringConvertible, Equatable {
    /// Names the argument, the value and the rule.
    public let description: String

    public var errorDescription: String? { description }
}

/// Gives the engine's configuration error a public type.
func checked<T>(_ work: () throws -> T) throws -> T {
    do {
        return try work()
    } catch NativeError.Refused(let text) {
        throw InvalidArgumentError(description: text)
    }
}

/// Rejections come in floods, so one is put into words only if someone asks.
struct Rejection {
    let breakerName: String
    let breakerID: UInt64
    let answer: Answer
    let explanation: SharedExplanation?

    var retryAfter: Duration? { answer.time > .zero ? answer.time : nil }

    var message: String {
        let why = explanation?.value.description
        return rejectionMessage(breakerName: breakerName, answer: answer.bits, explanation: why)
            ?? ""
    }
}
