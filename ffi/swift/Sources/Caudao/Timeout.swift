/// When an attempt is cancelled, and what the caller and the engine are then told.
struct Expiry {
    let ends: ContinuousClock.Instant
    let after: Duration
    let flag: UInt32

    static func timeout(_ after: Duration) -> Self {
        Self(ends: .now + after, after: after, flag: TIMED_OUT)
    }

    static func deadline(_ after: Duration) -> Self {
        Self(ends: .now + after, after: after, flag: OUT_OF_TIME)
    }

    func orEarlier(_ other: Self?) -> Self {
        guard let other, other.ends < ends else { return self }
        return other
    }
}

extension Attempt {
    /// Races `work` against a timer. A timeout is counted at once, however slow `work` is to stop.
    func race<T: Sendable>(
        _ work: @escaping @Sendable () async throws -> T, _ expiry: Expiry, since: Int64
    ) async -> Outcome<T> {
        await withThrowingTaskGroup(of: T?.self) { group in
            group.addTask { try await work() }
            group.addTask {
                try? await sleep(until: expiry.ends)
                return nil
            }
            defer { group.cancelAll() }
            do {
                // The caller's cancellation ends the timer too, and then `work` has the last word.
                while let first = try await group.next() {
                    if let value = first { return returned(value) }
                    if !Task.isCancelled { break }
                }
                let error = TimeoutError(after: expiry.after)
                let facts = Facts(flags: expiry.flag, error: error, waitingSince: since)
                return finish(.failure(error), facts)
            } catch {
                return threw(error, waitingSince: since)
            }
        }
    }
}

/// A cancelled `Task.sleep` keeps 700 bytes until its time is up. So this sleeps in doubling steps,
/// and a quick call with a long timeout is soon forgotten.
private func sleep(until deadline: ContinuousClock.Instant) async throws {
    var step = Duration.milliseconds(10)
    while .now < deadline {
        try await Task.sleep(until: min(.now + step, deadline))
        step *= 2
    }
}
