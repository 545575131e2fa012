import Foundation

/// One admitted try at a call that has retries, a timeout or a fallback.
struct Attempt: Sendable {
    enum Outcome<T> {
        case value(T)
        case error(any Error, step: Answer)
    }

    let breaker: Breaker
    let policy: Policy
    let ticket: Int64
    let retried: UInt32

    func returned<T>(_ value: T) -> Outcome<T> {
        if !breaker.succeedUnlessClassified(ticket) { finish(breaker.facts(ofResult: value)) }
        return .value(value)
    }

    func threw<T>(_ error: any Error, waitingSince: Int64?, known: UInt32 = 0) -> Outcome<T> {
        let facts = breaker.facts(of: error, waitingSince: waitingSince, known: known)
        return .error(error, step: finish(facts))
    }

    @discardableResult
    private func finish(_ facts: Facts) -> Answer {
        breaker.direct { _ in breaker.record(ticket, facts, policy, retried: retried) }
    }

    /// If the circuit has opened meanwhile, the call is left with its last real error.
    func retry(after error: any Error) -> Result<Attempt, any Error> {
        breaker.attempt(policy, retried: retried + 1).mapError { _ in error }
    }
}

extension Attempt.Outcome: Sendable where T: Sendable {}

extension Breaker {
    fileprivate func attempt(_ policy: Policy, retried: UInt32 = 0) -> Result<Attempt, any Error> {
        Result { Attempt(breaker: self, policy: policy, ticket: try admit(), retried: retried) }
    }

    @usableFromInline
    func attempts<T>(
        _ retries: Int?, _ retryDelay: Duration?, _ work: () throws -> T,
        _ fallback: ((any Error) throws -> T)?
    ) throws -> T {
        var next = attempt(try Policy(retries: retries, retryDelay: retryDelay))
        while true {
            if let fallback, case .failure(let error) = next { return try fallback(error) }
            let attempt = try next.get()
            let outcome: Attempt.Outcome<T>
            do {
                outcome = attempt.returned(try work())
            } catch {
                outcome = attempt.threw(error, waitingSince: nil)
            }
            switch outcome {
            case .value(let value): return value
            case .error(let error, let step) where step.kind == DELIVER: throw error
            case .error(let error, let step) where step.kind == FALL_BACK: next = .failure(error)
            case .error(let error, let step):
                Thread.sleep(forTimeInterval: step.time / .seconds(1))
                next = attempt.retry(after: error)
            }
        }
    }

    @usableFromInline
    func attempts<T: Sendable>(
        _ retries: Int?, _ retryDelay: Duration?, _ isolation: isolated (any Actor)?,
        _ work: () async throws -> T, _ fallback: ((any Error) async throws -> T)?
    ) async throws -> T {
        let policy = try Policy(retries: retries, retryDelay: retryDelay)
        return try await repeating(policy, isolation, fallback) { attempt, since in
            do {
                return attempt.returned(try await work())
            } catch {
                return attempt.threw(error, waitingSince: since)
            }
        }
    }

    func repeating<T: Sendable>(
        _ policy: Policy, _ isolation: isolated (any Actor)?,
        _ fallback: ((any Error) async throws -> T)?,
        _ run: (Attempt, _ since: Int64) async -> Attempt.Outcome<T>
    ) async throws -> T {
        var next = attempt(policy)
        while true {
            if let fallback, case .failure(let error) = next { return try await fallback(error) }
            let attempt = try next.get()
            switch await run(attempt, stamp()) {
            case .value(let value): return value
            case .error(let error, let step) where step.kind == DELIVER: throw error
            case .error(let error, let step) where step.kind == FALL_BACK: next = .failure(error)
            case .error(let error, let step):
                try await Task.sleep(for: step.time)
                next = attempt.retry(after: error)
            }
        }
    }
}
