import Caudao
import CaudaoURLSession
import Foundation
import Testing

@Suite(.timeLimit(.minutes(2))) struct OperatingTests {
    @Test func theListHasEveryLiveBreakerAndKeepsNoneAlive() throws {
        func listed() -> [String] { breakers().map(\.name).filter { $0.hasPrefix("listed") } }
        let kept = try Breaker("listed first")
        var http: BreakerSession? = BreakerSession()
        _ = try http?.registry.get("listed by a session")
        _ = try Breaker("listed and dropped")
        #expect(listed() == ["listed first", "listed by a session"])
        http = nil
        #expect(listed() == ["listed first"] && breakers().contains { $0 === kept })
    }

    @Test func listingRacesWithBreakersThatComeAndGo() async throws {
        try await inThreads(4) { meet in
            meet()
            for _ in 0..<200 {
                let breaker = try Breaker("passing")
                #expect(breakers().contains { $0 === breaker })
            }
        }
        #expect(!breakers().contains { $0.name == "passing" })
    }

    @Test func healthIsReadyForJSON() throws {
        Breaker.resetAll()
        let clock = ManualClock()
        let (closed, breaker) = (try makeBreaker(), try makeBreaker(clock: clock))
        let events = breaker.events()
        #expect(health().isHealthy)
        breaker.fail(times: 3)
        try clock.advance(by: .milliseconds(2500))

        let encoder = JSONEncoder()
        encoder.outputFormatting = .sortedKeys
        let summary = health()
        let json = String(decoding: try encoder.encode(summary), as: UTF8.self)
        let first = """
            {"breakers":[{"explanation":"3 calls failed in a row, the last with Down",\
            "name":"service","retryAfter":7.5,"shadow":false,"state":"open","unhealthyFor":2.5},\
            {"explanation":null,
            """
        #expect(json.hasPrefix(first), "\(json)")
        #expect(json.hasSuffix(#"],"healthy":false,"open":1,"total":\#(summary.total)}"#))
        #expect(summary.total >= 2)

        try clock.advance(by: .seconds(10))
        #expect(health().breakers.first?.state == .halfOpen && events.all.last?.to == .halfOpen)
        withExtendedLifetime(closed) {}
    }

    @Test func resetAllClosesAndZeroesButKeepsOptionsAndListeners() throws {
        let breaker = try makeBreaker()
        let events = breaker.events()
        breaker.fail(times: 3)
        Breaker.resetAll()
        #expect(breaker.counts == [0, 0, 0])
        breaker.fail(times: 3)
        #expect(events.all.map(\.to) == [.open, .closed, .open])
    }

    @Test func optionsAreReadFromText() throws {
        let text: [String: Any] = [
            "DB_FAILURE_RATE": "50%", "db_open-for": " 250 ms", "DB_SHADOW": true, "DB_PROBES": 2,
            "DB_MAX_CONCURRENT": "auto", "DB_RETRY_BUDGET": "off", "DB_JITTER": "", "OTHER": [1],
        ]
        let parsed = try parseOptions(text, prefix: "DB_")
        let options = try Breaker("db", options: [.probes(9)] + parsed).options
        #expect(options["failureRate"] as? Double == 0.5 && options["probes"] as? Int == 2)
        #expect(options["openFor"] as? Duration == .milliseconds(250))
        #expect(options["shadow"] as? Bool == true && options["retryBudget"] == nil)
        #expect(options["maxConcurrent"] as? Breaker.Limit == .auto)
    }

    @Test(arguments: ["DB_OPEN_FOR", "DB_OPEN_FR", "DB_SHADOW"])
    func aMistakeInTextNamesItsKey(key: String) {
        #expect {
            try parseOptions([key: "30"], prefix: "DB_")
        } throws: {
            $0 is InvalidArgumentError && "\($0)".contains(key)
        }
    }

    @Test func aBreakerMadeWithAnothersOptionsBehavesTheSame() throws {
        let clock = ManualClock()
        let first = try makeBreaker(
            .ignoreOn(Declined.self), .successOn(Down.self), .retryAfter { _ in .seconds(20) },
            .failureOnResult(of: Int.self) { $0 < 0 }, clock: clock)
        try first.reconfigure(.consecutiveFailures(2), .successOn(nil))
        let copy = try Breaker("copy", options: first.options)
        #expect(copy.options.map(\.description) == first.options.map(\.description))
        #expect(copy.options.map(\.description).contains("consecutiveFailures: 2"))
        copy.fail(with: Declined())
        _ = try copy.call { -1 }
        copy.fail()
        try clock.advance(by: .seconds(5))
        #expect(copy.counts == [0, 2, 1] && copy.stats().retryAfter == .seconds(15))
    }

    @Test func overridesHaveTheLastWordEvenAfterReconfigure() throws {
        let own: [Breaker.Option] = [.consecutiveFailures(1), .ignoreOn(nil)]
        let registry = try Registry(
            .consecutiveFailures(3), .ignoreOn(Down.self), overrides: ["caf\u{e9}": own])
        let (special, plain) = (try registry.get("cafe\u{301}"), try registry.get("plain"))
        try plain.reconfigure(.probes(7), .successOn(Declined.self))
        try registry.reconfigure(
            .consecutiveFailures(2), .ignoreOn(Down.self), .openFor(.seconds(9)))
        let all = [special, plain, try registry.get("late")]
        for breaker in all {
            breaker.fail()
            if breaker !== special { breaker.fail(with: Declined()) }
        }
        #expect(all.map(\.counts) == [[0, 1, 0], [0, 1, 1], [0, 1, 1]])
        #expect(all.map { $0.options["consecutiveFailures"] as? Int } == [1, 2, 2])
        #expect(all.allSatisfy { $0.options["openFor"] as? Duration == .seconds(9) })
        #expect(plain.options["probes"] == nil)
    }

    @Test func aChangeThatIsWrongForOneKeyChangesNothing() throws {
        #expect(throws: InvalidArgumentError.self) { try Registry(overrides: ["a": [.probes(0)]]) }
        let registry = try Registry(overrides: ["a": [.maxOpenFor(.seconds(5))]])
        let breaker = try registry.get("b")
        #expect {
            try registry.reconfigure(.openFor(.seconds(60)), .ignoreOn(Down.self))
        } throws: {
            "\($0)".hasPrefix(#"for the key "a""#)
        }
        for options in [breaker.options, try registry.get("c").options] {
            #expect(options["openFor"] == nil && options["ignoreOn"] == nil)
        }
    }

    @Test func aListenerOfAReconfiguredRegistryMayUseIt() throws {
        let registry = Registry()
        try registry.get("a").forceOpen()
        let heard = Record<Int>()
        registry.onStateChange(for: registry) { registry, _ in heard.add(registry.count) }
        let clock = ManualClock()
        try registry.reconfigure(.clock(clock))
        #expect(heard.all == [1])
        #expect(try registry.get("a").options["clock"] as? ManualClock === clock)
    }
}
