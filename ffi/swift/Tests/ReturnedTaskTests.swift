import Caudao
import Testing

extension Breaker {
    /// A task's end is reported a moment after its waiters hear of it.
    fileprivate func countsOnceReported() async throws -> [Int] {
        while counts == [0, 0, 0] { try await Task.sleep(for: .milliseconds(1)) }
        return counts
    }
}

@Suite(.timeLimit(.minutes(2))) struct ReturnedTaskTests {
    @Test(arguments: CallStyle.allCases, [nil, 2])
    func aTaskCountsWhenItEndsAndHoldsItsSlotUntilThen(style: CallStyle, retries: Int?) async throws
    {
        let (breaker, release) = (try makeBreaker(.maxConcurrent(1)), Latch())
        let started = Task<Int, any Error> {
            await release.wait()
            throw Down()
        }
        let task = try await style.call(breaker, retries: retries) { started }
        #expect(task == started && breaker.counts == [0, 0, 0])
        #expect(breaker.tryAcquire() == nil)
        release.open()
        #expect(try await breaker.countsOnceReported() == [0, 1, 0])
        #expect(breaker.tryAcquire() != nil)
    }

    @Test(arguments: [(200, [1, 0, 0]), (503, [0, 1, 0])])
    func itsValueIsJudged(status: Int, counts: [Int]) async throws {
        let breaker = try makeBreaker(.failureOnResult(of: Int.self) { $0 == 503 })
        _ = try start(breaker) { Task { Task { status } } }
        #expect(try await breaker.countsOnceReported() == counts)
    }

    @Test func itsCancellationIsNoFailureWhateverItThrows() async throws {
        let breaker = try makeBreaker()
        let task = try start(breaker) {
            Task {
                try? await waitForEver()
                throw Down()
            }
        }
        task.cancel()
        #expect(try await breaker.countsOnceReported() == [0, 0, 1])
    }

    @Test func anOptionalTaskIsFollowedAfterOtherResults() async throws {
        let breaker = try makeBreaker()
        _ = try start(breaker) { [1] }
        _ = try start(breaker) { Task<Void, any Error>?.none }
        #expect(breaker.counts == [2, 0, 0])
        let (events, release) = (breaker.states, Latch())
        for _ in 0..<3 {
            _ = try start(breaker) { () -> Task<Void, any Error>? in
                Task {
                    await release.wait()
                    throw Down()
                }
            }
        }
        release.open()
        #expect(await events.contains(.open))
    }

    @Test func failoverFollowsItsAnswer() async throws {
        let registry = Registry()
        _ = try await registry.failover(["main"]) { _ async in Task { throw Down() } }
        #expect(try await registry.get("main").countsOnceReported() == [0, 1, 0])
    }

    private func start<T>(_ breaker: Breaker, _ work: () -> T) throws -> T {
        try breaker.call(work)
    }
}
