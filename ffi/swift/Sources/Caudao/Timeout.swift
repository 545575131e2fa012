extension Attempt {
    /// Races `work` against a timer. A timeout is counted at once, however slow `work` is to stop.
    func run<T: Sendable>(
        _ work: @escaping @Sendable () async throws -> T, timeout: Duration, since: Int64
    ) async -> Outcome<T> {
        let deadline = ContinuousClock.now + timeout
        return await withThrowingTaskGroup(of: T?.self) { group in
            group.addTask { try await work() }
            group.addTask {
                try? await sleep(until: deadline)
                return nil
            }
            defer { group.cancelAll() }
            do {
                // The caller's cancellation ends the timer too, and then `work` has the last word.
                while let first = try await group.next() {
                    if let value = first { return returned(value) }
                    if !Task.isCancelled { break }
                }
                return threw(TimeoutError(after: timeout), waitingSince: nil, known: TIMED_OUT)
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
