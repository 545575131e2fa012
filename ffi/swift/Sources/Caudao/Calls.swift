// The plain call is inlined into the caller, where it needs no allocation and no generic dispatch.
// It takes 10 ns that way, and otherwise 25.
extension Breaker {
    /// Runs `work` if the circuit allows it. Returning is a success and throwing a failure, unless
    /// an option or a ``CodedError`` says otherwise. The caller gets the same value or error.
    ///
    /// - Parameters:
    ///   - retries: How often to try again after a failure or throttling. Retrying stops
    ///     when the circuit opens or `retryBudget` is spent.
    ///   - retryDelay: The longest first wait, 0.1 seconds by default. It blocks the thread.
    ///   - work: The call to the service.
    ///   - fallback: Stands in after a rejection or the last failure.
    /// - Returns: What `work` or `fallback` returned.
    /// - Throws: A ``RejectedError`` if the call did not run, ``InvalidArgumentError`` for bad
    ///   `retries` or `retryDelay`, or what `work` threw.
    @inlinable @inline(__always)
    public func call<T>(
        retries: Int? = nil,
        retryDelay: Duration? = nil,
        _ work: () throws -> T,
        fallback: ((any Error) throws -> T)? = nil
    ) throws -> T {
        guard case (nil, nil, nil) = (retries, retryDelay, fallback) else {
            return try attempts(nil, retries, retryDelay, work, fallback)
        }
        let ticket = try admit()
        do {
            let value = try work()
            returned(ticket, value)
            return value
        } catch {
            threw(ticket, error, waitingSince: nil)
            throw error
        }
    }

    /// Runs blocking `work`, and begins no retry or wait that would pass `deadline`. It cannot stop
    /// an attempt that is running.
    public func call<T>(
        deadline: Duration,
        retries: Int? = nil,
        retryDelay: Duration? = nil,
        _ work: () throws -> T,
        fallback: ((any Error) throws -> T)? = nil
    ) throws -> T {
        try attempts(deadline, retries, retryDelay, work, fallback)
    }

    /// Runs async `work` if the circuit allows it, on the caller's actor.
    ///
    /// A cancellation is a failure if the call had waited `cancelCountsAfter`, and is otherwise
    /// ignored. It is never retried and never falls back. The rest is as for a blocking call.
    @inlinable @inline(__always)
    public func call<T: Sendable>(
        retries: Int? = nil,
        retryDelay: Duration? = nil,
        isolation: isolated (any Actor)? = #isolation,
        _ work: () async throws -> T,
        fallback: ((any Error) async throws -> T)? = nil
    ) async throws -> T {
        guard case (nil, nil, nil) = (retries, retryDelay, fallback) else {
            return try await attempts(retries, retryDelay, isolation, work, fallback)
        }
        let ticket = try admit()
        let since = stamp()
        do {
            let value = try await work()
            returned(ticket, value)
            return value
        } catch {
            threw(ticket, error, waitingSince: since)
            throw error
        }
    }

    /// Runs async `work` in a task of its own, and cancels each attempt that outlasts `timeout`.
    ///
    /// That is a failure at that moment, whatever the filters say. The call throws
    /// ``TimeoutError`` as soon as `work` has stopped. A `deadline` bounds all attempts and waits
    /// together.
    public func call<T: Sendable>(
        timeout: Duration,
        deadline: Duration? = nil,
        retries: Int? = nil,
        retryDelay: Duration? = nil,
        isolation: isolated (any Actor)? = #isolation,
        _ work: @escaping @Sendable () async throws -> T,
        fallback: ((any Error) async throws -> T)? = nil
    ) async throws -> T {
        let policy = try Policy(
            timeout: timeout, deadline: deadline, retries: retries, retryDelay: retryDelay)
        return try await repeating(policy, isolation, fallback) { attempt, since in
            await attempt.race(work, .timeout(timeout).orEarlier(policy.deadline), since: since)
        }
    }

    /// Runs async `work` in a task of its own, and bounds all attempts and waits by `deadline`.
    ///
    /// No wait begins that would pass it. An attempt that reaches it is cancelled, and the call
    /// throws ``TimeoutError`` as soon as `work` has stopped.
    public func call<T: Sendable>(
        deadline: Duration,
        retries: Int? = nil,
        retryDelay: Duration? = nil,
        isolation: isolated (any Actor)? = #isolation,
        _ work: @escaping @Sendable () async throws -> T,
        fallback: ((any Error) async throws -> T)? = nil
    ) async throws -> T {
        let policy = try Policy(deadline: deadline, retries: retries, retryDelay: retryDelay)
        let expiry = Expiry.deadline(deadline)
        return try await repeating(policy, isolation, fallback) { attempt, since in
            await attempt.race(work, expiry, since: since)
        }
    }
}
