import Caudao
import Testing

@Suite(.timeLimit(.minutes(2))) struct OverloadTests {
    @Test func maxConcurrentIsANumberAutoOrNil() throws {
        let breaker = try makeBreaker(.maxConcurrent(8))
        let fixed = try breaker.call { breaker.stats() }
        #expect(fixed.limit == 8 && fixed.inFlight == 1)

        try breaker.reconfigure(.maxConcurrent(.auto))
        let auto = try breaker.call { breaker.stats() }
        #expect(auto.limit == nil && auto.inFlight == 1 && breaker.stats().inFlight == 0)

        try breaker.reconfigure(.maxConcurrent(nil))
        let off = try breaker.call { breaker.stats() }
        #expect(off.limit == nil && off.inFlight == 0)
    }

    @Test func theEarlierOfTheTimeoutAndTheDeadlineEndsAnAttempt() async throws {
        let (short, long) = (Duration.milliseconds(10), Duration.seconds(3600))
        for (timeout, deadline) in [(short, long), (long, short)] {
            let breaker = try makeBreaker()
            await #expect(throws: TimeoutError.self) {
                try await breaker.call(
                    timeout: timeout, deadline: deadline, retries: 1, retryDelay: .zero
                ) { try await waitForEver() }
            }
            #expect(breaker.counts == [0, timeout == short ? 2 : 1, 0])
        }
    }

    @Test func aRetryThatWaitedLongForTheDeadlineIsAFailure() async throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(clock: clock)
        await #expect(throws: TimeoutError.self) {
            try await breaker.call(deadline: .seconds(0.5), retries: 1, retryDelay: .zero) {
                if breaker.stats().failures == 0 { throw Down() }
                try clock.advance(by: .seconds(60))
                try await waitForEver()
            }
        }
        #expect(breaker.counts == [0, 2, 0])
    }

    @Test func aBadDeadlineIsRefusedByName() throws {
        let breaker = try makeBreaker()
        #expect {
            try breaker.call(deadline: .zero) {}
        } throws: {
            $0 is InvalidArgumentError && "\($0)".hasPrefix("deadline")
        }
    }
}
