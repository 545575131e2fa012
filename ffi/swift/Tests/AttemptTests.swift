import Caudao
import Testing

@Suite(.timeLimit(.minutes(2))) struct AttemptTests {
    /// The three ways to call that have retries and a fallback.
    enum Style: CaseIterable {
        case blocking, suspending, timed

        func call(
            _ breaker: Breaker, retries: Int, _ work: @escaping @Sendable () throws -> Int,
            fallback: (@Sendable (any Error) throws -> Int)? = nil
        ) async throws -> Int {
            let later: @Sendable () async throws -> Int = work
            func block() throws -> Int {
                try breaker.call(retries: retries, retryDelay: .zero, work, fallback: fallback)
            }
            return switch self {
            case .blocking: try block()
            case .suspending:
                try await breaker.call(
                    retries: retries, retryDelay: .zero, later, fallback: fallback)
            case .timed:
                try await breaker.call(
                    timeout: .seconds(3600), retries: retries, retryDelay: .zero, later,
                    fallback: fallback)
            }
        }
    }

    /// Fails so many times, and then returns the number of its attempt.
    func flaky(failures: Int) -> @Sendable () throws -> Int {
        let attempts = Record<Void>()
        return {
            attempts.add(())
            if attempts.all.count <= failures { throw Down(attempt: attempts.all.count) }
            return attempts.all.count
        }
    }

    @Test(arguments: Style.allCases) func failuresAreRetried(style: Style) async throws {
        let breaker = try makeBreaker()
        #expect(try await style.call(breaker, retries: 2, flaky(failures: 2)) == 3)
        await #expect(throws: Down(attempt: 2)) {
            try await style.call(breaker, retries: 1, flaky(failures: 2))
        }
        #expect(breaker.counts == [1, 4, 0])
    }

    @Test(arguments: Style.allCases) func retriesLengthenTheStreakOnce(style: Style) async throws {
        let breaker = try Breaker("service")
        #expect(try await style.call(breaker, retries: 6, flaky(failures: 9)) { _ in -1 } == -1)
        #expect(breaker.stats().failures == 7 && breaker.stats().streak == 1)
    }

    @Test(arguments: Style.allCases) func retryingStopsWhenItOpens(style: Style) async throws {
        let breaker = try makeBreaker()
        let seen = Record<any Error>()
        for _ in 0..<2 {
            let value = try await style.call(breaker, retries: 9, flaky(failures: 9)) {
                seen.add($0)
                return -1
            }
            #expect(value == -1)
        }
        #expect(seen.all.map { $0 as? Down } == [Down(attempt: 3), nil])
        #expect(seen.all.last is CircuitOpenError)
        #expect(breaker.stats().rejected == 1)
    }

    @Test(arguments: Style.allCases) func anExcusedErrorIsJustThrown(style: Style) async throws {
        let breaker = try makeBreaker(.successOn(Down.self))
        await #expect(throws: Down(attempt: 1)) {
            try await style.call(breaker, retries: 2, flaky(failures: 1)) { _ in -1 }
        }
    }

    @Test(arguments: Style.allCases) func badTermsAreRefusedUnrun(style: Style) async throws {
        let breaker = try makeBreaker()
        await #expect(throws: InvalidArgumentError.self) {
            try await style.call(breaker, retries: -1, { 1 }, fallback: { _ in -1 })
        }
        #expect(breaker.counts == [0, 0, 0])
    }

    @Test func aRetryThatIsRejectedLeavesTheLastRealError() throws {
        let breaker = try makeBreaker(.maxConcurrent(1))
        var other: Breaker.Permit?
        #expect(throws: Down()) {
            try breaker.call(retries: 1, retryDelay: .zero) {
                try breaker.reconfigure(.maxConcurrent(2))
                other = try breaker.acquire()
                try breaker.reconfigure(.maxConcurrent(1))
                throw Down()
            }
        }
        #expect(breaker.stats().rejectedByReason[.full] == 1)
        other?.ignore()
    }

    @Test func aRetryWaitsForTheHint() throws {
        let breaker = try makeBreaker(.retryAfter { _ in .milliseconds(30) })
        let took = try ContinuousClock().measure {
            _ = try breaker.call(retries: 1, retryDelay: .zero, flaky(failures: 1))
        }
        #expect(took >= .milliseconds(25))
    }

    @Test func aTimeoutCancelsEachAttemptAndFailsWhateverTheFilters() async throws {
        let breaker = try makeBreaker(.ignoreOn { _ in true })
        await #expect {
            try await breaker.call(
                timeout: .milliseconds(5), retries: 5, retryDelay: .zero, waitForEver)
        } throws: {
            ($0 as? TimeoutError)?.after == .milliseconds(5)
        }
        #expect(breaker.counts == [0, 3, 0])
        await #expect(throws: InvalidArgumentError.self) {
            try await breaker.call(timeout: .zero, waitForEver)
        }
    }

    @Test func ofOverlappingAttemptsOnlyThoseThatHangTimeOut() async throws {
        let breaker = try makeBreaker(.consecutiveFailures(1000))
        let timedOut = await withTaskGroup(of: Int?.self) { group in
            for number in 0..<90 {
                group.addTask {
                    let work: @Sendable () async throws -> Void = {
                        try await number % 3 == 1 ? waitForEver() : Task.yield()
                    }
                    let done: Void? = try? await breaker.call(timeout: .seconds(3), work)
                    return done == nil ? number : nil
                }
            }
            return await group.reduce(into: []) { $0 += [$1].compactMap { $0 } }
        }
        #expect(timedOut.sorted() == Array(stride(from: 1, to: 90, by: 3)))
        #expect(breaker.counts == [60, 30, 0])
    }

    @Test func aTimeoutCountsOnTimeThoughTheWorkIgnoresIt() async throws {
        let breaker = try makeBreaker(.consecutiveFailures(1))
        let opened = Gate()
        breaker.onStateChange { _ in opened.open() }
        await #expect(throws: TimeoutError.self) {
            try await breaker.call(timeout: .milliseconds(5)) { await opened.wait() }
        }
        #expect(breaker.counts == [0, 1, 0])
    }
}
