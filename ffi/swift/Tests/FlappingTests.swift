import Caudao
import Foundation
import Testing

/// What one thread saw. Threads share nothing else, so the test adds no order of its own.
private struct Tally {
    var successes = 0
    var failures = 0
    var rejected = 0
    /// For each probe, how often the circuit had opened, which names its trial.
    var trials: [Int] = []
}

@Suite struct FlappingTests {
    private static let probes = 3

    @Test func sixtyFourThreadsAreCountedExactlyAndItRecovers() async throws {
        var probesSeen = 0
        for round in 0..<repeats(quick: 2, stress: 40) {
            let clock = ManualClock()
            let breaker = try makeBreaker(
                .failureRate(round.isMultiple(of: 2) ? nil : 0.5), .openFor(.milliseconds(20)),
                .probes(Self.probes), .probeTimeout(.seconds(86400)), clock: clock)
            let events = breaker.events()
            let tallies = Record<Tally>()
            try await inThreads(64) { meet in
                meet()
                tallies.add(try callAFlappingService(through: breaker, clock))
            }

            func total(_ count: (Tally) -> Int) -> Int { tallies.all.map(count).reduce(0, +) }
            #expect(breaker.counts == [total(\.successes), total(\.failures), 0])
            #expect(breaker.stats().rejected == total(\.rejected))
            let trials = Dictionary(grouping: tallies.all.flatMap(\.trials)) { $0 }
            #expect(trials.values.allSatisfy { $0.count <= Self.probes })
            probesSeen += trials.count

            try clock.advance(by: .milliseconds(20))
            for _ in 0..<Self.probes { try breaker.call {} }
            let isChain = [.closed] + events.all.map(\.to) == events.all.map(\.from) + [.closed]
            #expect(isChain)
        }
        #expect(probesSeen > 0)
    }

    /// The service is down for 5 ms in every 50. Each call takes 1 ms.
    private func callAFlappingService(through breaker: Breaker, _ clock: ManualClock) throws
        -> Tally
    {
        var tally = Tally()
        var wasRejected = false
        for number in 0..<400 {
            try clock.advance(by: .milliseconds(1))
            // Reading takes the lock, so healthy callers leave it out and keep to the fast path.
            let before = wasRejected ? breaker.stats() : nil
            wasRejected = false
            do {
                try breaker.call {
                    if let before, before.state == .halfOpen {
                        let now = breaker.stats()
                        if now.state == .halfOpen, now.opened == before.opened {
                            tally.trials.append(now.opened)
                        }
                    }
                    if number.isMultiple(of: 4) { sched_yield() }
                    if Int(clock.now / .milliseconds(1)) % 50 < 5 { throw Down() }
                }
                tally.successes += 1
            } catch is Down {
                tally.failures += 1
            } catch is CircuitOpenError {
                tally.rejected += 1
                wasRejected = true
            }
        }
        return tally
    }
}
