import Caudao
import Testing

@Suite(.timeLimit(.minutes(2))) struct AttemptTests {
    /// Fails so many times, and then returns the number of its attempt.
    func flaky(failures: Int) -> @Sendable () throws -> Int {
        let attempts = Record<Void>()
        return {
            attempts.add(())
            if attempts.all.count <= failures { throw Down(attempt: attempts.all.count) }
            return attempts.all.count
        }
    }

    @Test(arguments: CallStyle.allCases) func badRetriesRunNothing(style: CallStyle) async throws {
        let breaker = try makeBreaker()
        for retries in [-1, .min, .max] {
            await #expect {
                try await style.call(breaker, retries: retries, { 1 }, fallback: { _ in -1 })
            } throws: {
                $0 is InvalidArgumentError && "\($0)".contains("retries")
            }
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

    @Test func aRetryThatReturnsAFailureDoesNotLengthenTheStreak() throws {
        let breaker = try Breaker("service", .failureOnResult { _ in true })
        _ = try breaker.call(retries: 1, retryDelay: .zero, flaky(failures: 1))
        #expect(breaker.stats().failures == 2 && breaker.stats().streak == 1)
    }

    @Test func aRetryWaitsForTheHint() throws {
        let breaker = try makeBreaker(.retryAfter { _ in .milliseconds(30) })
        let took = try ContinuousClock().measure {
            _ = try breaker.call(retries: 1, retryDelay: .zero, flaky(failures: 1))
        }
        #expect(took >= .milliseconds(25))
    }

    @Test func aTimeoutSaysHowLongItWasAndMustBePositive() async throws {
        let breaker = try makeBreaker()
        await #expect {
            try await breaker.call(timeout: .milliseconds(5), waitForEver)
        } throws: {
            ($0 as? TimeoutError)?.after == .milliseconds(5)
        }
        for timeout in [Duration.zero, .seconds(Int64.min), .seconds(Int64.max)] {
            await #expect(throws: InvalidArgumentError.self) {
                try await breaker.call(timeout: timeout, waitForEver)
            }
        }
    }

    @Test func workWithATimeoutMayReturnNil() async throws {
        #expect(try await makeBreaker().call(timeout: .seconds(3600)) { Int?.none } == nil)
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
        let opened = Latch()
        breaker.onStateChange { _ in opened.open() }
        await #expect(throws: TimeoutError.self) {
            try await breaker.call(timeout: .milliseconds(5)) { await opened.wait() }
        }
        #expect(breaker.counts == [0, 1, 0])
    }
}
