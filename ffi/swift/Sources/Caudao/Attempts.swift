import Foundation

/// One admitted try at a call that has retries, a timeout, a deadline or a fallback.
struct Attempt: Sendable {
    struct Outcome<T> {
        let result: Result<T, any Error>
        let step: Answer
        let flags: UInt32

        /// What a fallback would be given. None if nothing may stand in for this result.
        var failure: (any Error)? {
            guard step.kind != DELIVER else { return nil }
            do { return FailedResultError(result: try result.get()) } catch { return error }
        }

        /// For a fallback that threw `error`.
        func result(despite error: any Error) throws -> T {
            guard error is FailedResultError else { throw error }
            return try result.get()
        }
    }

    let breaker: Breaker
    let policy: Policy
    let ticket: Int64
    let retried: UInt32

    func run<T>(_ work: () throws -> T) -> Outcome<T> {
        do { return returned(try work()) } catch { return threw(error, waitingSince: nil) }
    }

    func returned<T>(_ value: T) -> Outcome<T> {
        let isFollowed = breaker.mayBeTask(T.self) && breaker.follow(value, ticket)
        if isFollowed || breaker.succeedUnlessClassified(ticket) {
            return Outcome(result: .success(value), step: Answer(bits: DELIVER), flags: 0)
        }
        return finish(.success(value), breaker.facts(ofResult: value))
    }

    func threw<T>(_ error: any Error, waitingSince: Int64?) -> Outcome<T> {
        finish(.failure(error), breaker.facts(of: error, waitingSince: waitingSince))
    }

    func finish<T>(_ result: Result<T, any Error>, _ facts: Facts) -> Outcome<T> {
        let step = breaker.direct { _ in breaker.record(ticket, facts, policy, retried: retried) }
        return Outcome(result: result, step: step, flags: facts.flags)
    }

    /// None if the circuit has opened or the deadline has passed meanwhile. The call is then left
    /// with its last real result.
    func retry() -> Attempt? {
        policy.hasTime() ? try? breaker.attempt(policy, retried: retried + 1) : nil
    }
}

extension Attempt.Outcome: Sendable where T: Sendable {}

extension Breaker {
    func attempt(_ policy: Policy, retried: UInt32 = 0) throws -> Attempt {
        Attempt(breaker: self, policy: policy, ticket: try admit(), retried: retried)
    }

    @usableFromInline
    func attempts<T>(
        _ deadline: Duration?, _ retries: Int?, _ retryDelay: Duration?, _ work: () throws -> T,
        _ fallback: ((any Error) throws -> T)?
    ) throws -> T {
        let policy = try Policy(deadline: deadline, retries: retries, retryDelay: retryDelay)
        var attempt: Attempt
        do {
            attempt = try self.attempt(policy)
        } catch {
            guard let fallback else { throw error }
            return try fallback(error)
        }
        while true {
            let outcome = attempt.run(work)
            if outcome.step.kind == RETRY {
                Thread.sleep(forTimeInterval: outcome.step.time / .seconds(1))
                if let next = attempt.retry() {
                    attempt = next
                    continue
                }
            }
            guard let fallback, let failure = outcome.failure else {
                return try outcome.result.get()
            }
            logIfUnrecognised(failure, flags: outcome.flags)
            do { return try fallback(failure) } catch { return try outcome.result(despite: error) }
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
        var attempt: Attempt
        do {
            attempt = try self.attempt(policy)
        } catch {
            guard let fallback else { throw error }
            return try await fallback(error)
        }
        while true {
            let outcome = await run(attempt, stamp())
            // Work that was slow to stop may have used the time that the engine saw for the wait.
            if outcome.step.kind == RETRY, policy.hasTime(after: outcome.step.time) {
                try await Task.sleep(for: outcome.step.time)
                if let next = attempt.retry() {
                    attempt = next
                    continue
                }
            }
            guard let fallback, let failure = outcome.failure else {
                return try outcome.result.get()
            }
            logIfUnrecognised(failure, flags: outcome.flags)
            do { return try await fallback(failure) } catch {
                return try outcome.result(despite: error)
            }
        }
    }
}
