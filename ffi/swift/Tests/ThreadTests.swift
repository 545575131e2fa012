import Caudao
import Testing

@Suite(.timeLimit(.minutes(2))) struct ThreadTests {
    @Test(arguments: 1...3) func twoOfAHundredThreadsProbe(round: Int) async throws {
        let breaker = try makeHalfOpen(.probes(2))
        try await inThreads(100) { meet in
            if (try? breaker.call(meet)) == nil { meet() }
        }
        #expect(breaker.counts == [2, 0, 0] && breaker.stats().rejected == 98)
    }

    @Test(arguments: 1...3) func twoOfAHundredTasksProbe(round: Int) async throws {
        let breaker = try makeHalfOpen(.probes(2))
        let rejected = Latch()
        await withTaskGroup(of: Void.self) { group in
            for _ in 0..<100 {
                group.addTask { try? await breaker.call { await rejected.wait() } }
            }
            for _ in 0..<98 { await group.next() }
            rejected.open()
        }
        #expect(breaker.counts == [2, 0, 0] && breaker.stats().rejected == 98)
    }

    @Test func callsOverlapAndTotalsAreExact() async throws {
        let breaker = try makeBreaker()
        try await inThreads(16) { meet in
            try breaker.call(meet)
            for _ in 1..<5000 { try breaker.call {} }
        }
        #expect(breaker.counts == [80_000, 0, 0])
    }

    @Test func eventsFormAChain() async throws {
        let breaker = try makeBreaker()
        let events = breaker.events()
        try await inThreads(4) { meet in
            meet()
            for _ in 0..<2500 {
                breaker.forceOpen()
                breaker.reset()
            }
        }
        #expect(events.all.count >= 5000)
        let isChain = [.closed] + events.all.map(\.to) == events.all.map(\.from) + [breaker.state]
        #expect(isChain)
    }

    @Test func racingReportsOfOnePermitCountOnce() async throws {
        let breaker = try makeBreaker()
        let permits = try (0..<2000).map { _ in try breaker.acquire() }
        try await inThreads(4) { meet in
            meet()
            for (earlier, permit) in permits.enumerated() {
                permit.answered()
                permit.success()
                let isCounted = breaker.stats().successes > earlier
                #expect(isCounted)
            }
        }
        #expect(breaker.counts == [2000, 0, 0])
    }

    @Test func aBreakerOutlivesItsOwnerUntilItsCallsEnd() async throws {
        var breaker: Breaker? = try makeBreaker(.consecutiveFailures(1))
        weak var watched = breaker
        let events = try #require(breaker?.events())
        let released = Latch()
        let call = await breaker?.start {
            await released.wait()
            throw Down()
        }
        breaker = nil
        #expect(watched != nil)
        released.open()
        _ = await call?.result
        #expect(events.all.map(\.to) == [.open])
    }
}
