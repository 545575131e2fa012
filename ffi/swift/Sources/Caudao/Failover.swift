internal import CaudaoUniffi
import Foundation

extension Registry {
    /// Calls `work` with each key in turn, under that key's breaker, until one answers.
    ///
    /// It moves on where a fallback would run. If every circuit rejects, those that are open are
    /// probed early. A key that is repeated is tried once.
    ///
    /// - Throws: ``FailoverError`` if no key answered, ``InvalidArgumentError`` for no keys or a bad
    ///   one, or an error of `work` that no fallback would stand in for, such as a 404.
    public func failover<T>(_ keys: [String], _ work: (_ key: String) throws -> T) throws -> T {
        var turns = try Turns(keys, in: self, Policy())
        while true {
            let attempt = try turns.next()
            let outcome = attempt.run { try work(attempt.breaker.name) }
            guard let failure = outcome.failure else { return try outcome.result.get() }
            turns.note(failure)
        }
    }

    /// Fails over async `work`, on the caller's actor. A cancellation tries no other key.
    public func failover<T: Sendable>(
        _ keys: [String], isolation: isolated (any Actor)? = #isolation,
        _ work: (_ key: String) async throws -> T
    ) async throws -> T {
        try await failover(keys, Policy(), isolation) { attempt, since in
            do {
                return attempt.returned(try await work(attempt.breaker.name))
            } catch {
                return attempt.threw(error, waitingSince: since)
            }
        }
    }

    /// Fails over async `work`, which runs in a task of its own and has `timeout` for each key.
    public func failover<T: Sendable>(
        _ keys: [String], timeout: Duration, isolation: isolated (any Actor)? = #isolation,
        _ work: @escaping @Sendable (_ key: String) async throws -> T
    ) async throws -> T {
        let policy = try Policy(timeout: timeout, retries: nil, retryDelay: nil)
        return try await failover(keys, policy, isolation) { attempt, since in
            await attempt.race(
                { try await work(attempt.breaker.name) }, .timeout(timeout), since: since)
        }
    }

    private func failover<T: Sendable>(
        _ keys: [String], _ policy: Policy, _ isolation: isolated (any Actor)?,
        _ run: (Attempt, _ since: Int64) async -> Attempt.Outcome<T>
    ) async throws -> T {
        var turns = try Turns(keys, in: self, policy)
        while true {
            let attempt = try turns.next()
            let outcome = await run(attempt, attempt.breaker.stamp())
            guard let failure = outcome.failure else { return try outcome.result.get() }
            turns.note(failure)
        }
    }
}

/// Whose turn it is, and what came of those before.
private struct Turns {
    private let breakers: [Breaker]
    private let policy: Policy
    private var errors: [(key: String, error: any Error)] = []
    private var anyRan = false
    private var probesEarly = false

    /// It gets every breaker, so that a bad key is found before the outage in which it is needed.
    init(_ keys: [String], in registry: Registry, _ policy: Policy) throws {
        if keys.isEmpty {
            throw InvalidArgumentError(description: "keys must hold at least one key")
        }
        var seen: Set<String> = []
        self.breakers = try keys.filter { seen.insert($0).inserted }.map(registry.get)
        self.policy = policy
    }

    /// The next call that is admitted. Throws ``FailoverError`` once there is none.
    mutating func next() throws -> Attempt {
        for breaker in breakers[errors.count...] {
            if probesEarly { breaker.operate { $0.command(command: .endOpenPeriod) } }
            do {
                let attempt = try breaker.attempt(policy)
                anyRan = true
                return attempt
            } catch {
                note(error)
            }
        }
        if anyRan || probesEarly { throw FailoverError(errors: errors) }
        (errors, probesEarly) = ([], true)
        return try next()
    }

    mutating func note(_ error: any Error) {
        errors.append((breakers[errors.count].name, error))
    }
}

/// No key of a failover answered. Its text has none of the errors' own, which can hold secrets.
public struct FailoverError: LocalizedError, CustomStringConvertible {
    /// Every key and its error, in the keys' order.
    public let errors: [(key: String, error: any Error)]

    /// The last error that is no rejection, if there is one.
    public var cause: (any Error)? { errors.last { !isRejection($0.error) }?.error }

    public var description: String {
        let each = errors.map { "\($0.key.debugDescription) (\(type(of: $0.error)))" }
        return "no key answered: " + each.joined(separator: ", ")
    }

    public var errorDescription: String? { description }
}
