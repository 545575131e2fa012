import Caudao
import Foundation
import Testing

private struct Tagged: CodedError {
    let tag: String

    var serviceCode: ServiceCode? { Int(tag).map { .http($0) } }
}

private func describe(_ error: any Error) -> String {
    guard let failover = error as? FailoverError else {
        return "error:" + ((error as? Tagged)?.tag ?? "\(error)")
    }
    #expect(failover.errors.map(\.key) == ["a", "b", "c"])
    let tags = failover.errors.map {
        $0.error is any RejectedError ? "rejection" : ($0.error as? Tagged)?.tag ?? "\($0.error)"
    }
    return "all:" + tags.joined(separator: ",")
}

private func exhausted(_ failover: () throws -> Void) throws -> FailoverError {
    do { try failover() } catch let error as FailoverError { return error }
    throw Down()
}

extension CallStyle {
    fileprivate func failover(
        _ registry: Registry, _ work: @escaping @Sendable (String) throws -> String
    ) async throws -> String {
        let keys = ["a", "b", "c"]
        let later: @Sendable (String) async throws -> String = work
        func block() throws -> String { try registry.failover(keys, work) }
        return switch self {
        case .blocking: try block()
        case .async: try await registry.failover(keys, later)
        case .timed: try await registry.failover(keys, timeout: .seconds(3600), later)
        }
    }
}

@Suite(.timeLimit(.minutes(2))) struct FailoverTests {
    @Test(arguments: CallStyle.allCases) func everyCaseHolds(style: CallStyle) async throws {
        let file = repository.appendingPathComponent("tests/failover/cases.json")
        let cases = try JSON(contentsOf: file).items
        #expect(!cases.isEmpty)
        for table in cases {
            let (clock, name) = (ManualClock(), table["name"].text ?? "")
            let registry = try Registry(
                .consecutiveFailures(1), .openFor(.seconds(10)), .clock(clock))
            func made(_ state: String) throws -> [Breaker] {
                try table["before"].fields.filter { $0.value.text == state }.keys.map(registry.get)
            }
            let probes = try made("probing").map { breaker in
                breaker.trip()
                try clock.advance(by: .seconds(10))
                return try breaker.acquire()
            }
            for breaker in try made("open") { breaker.trip() }
            for breaker in try made("forced_open") { breaker.forceOpen() }

            let tries = Record<String>()
            let gives: String
            do {
                gives = try await style.failover(registry) { key in
                    tries.add(key)
                    let script = try #require(table["does"][key].text).components(separatedBy: ":")
                    if script[0] == "throws" { throw Tagged(tag: script[1]) }
                    return "value:" + script[1]
                }
            } catch {
                gives = describe(error)
            }
            #expect(gives == table["gives"].text, "\(name)")
            #expect(tries.all == table["tries"].items.compactMap(\.text), "\(name)")
            for (key, state) in table["after"].fields {
                #expect(try registry.get(key).state.rawValue == state.text, "\(name)")
            }
            for probe in probes { probe.ignore() }
        }
    }

    @Test func theErrorHidesMessagesAndIsARejectionOnlyIfAllAre() throws {
        let registry = try Registry(.clock(ManualClock()))
        try registry.get("open").trip()
        let work: (String) throws -> Void = {
            throw $0 == "nested" ? try rejection() : Tagged(tag: "secret of \($0)")
        }
        let mixed = try exhausted { try registry.failover(["a", "b", "a", "open"], work) }
        #expect(
            "\(mixed)" == #"no key answered: "a" (Tagged), "b" (Tagged), "open" (CircuitOpenError)"#
        )
        #expect((mixed.cause as? Tagged)?.tag == "secret of b")
        #expect(!isRejection(mixed) && isFailure(mixed))

        let rejected = try exhausted { try registry.failover(["open", "nested"], work) }
        #expect(isRejection(rejected) && rejected.cause == nil)
        // Another breaker's rejection causes no early probe.
        #expect(try registry.get("open").state == .open)
    }

    @Test func badKeysAreRefusedBeforeAnythingRuns() {
        for keys in [[], ["a", ""]] {
            #expect(throws: InvalidArgumentError.self) { try Registry().failover(keys) { $0 } }
        }
    }

    @Test func aFailedResultMovesOn() throws {
        let registry = try Registry(.failureOnResult(of: String.self) { $0 == "bad" })
        #expect(try registry.failover(["bad", "good"]) { $0 } == "good")
        let error = try exhausted { _ = try registry.failover(["bad"]) { $0 } }
        #expect((error.cause as? FailedResultError)?.result as? String == "bad")
    }

    @Test func aTimeoutMovesOnAndACancellationDoesNot() async throws {
        let (registry, tries) = (try Registry(.clock(ManualClock())), Record<String>())
        let hang: @Sendable (String) async throws -> Void = { key in
            tries.add(key)
            try await waitForEver()
        }
        await #expect(throws: FailoverError.self) {
            try await registry.failover(["a", "b"], timeout: .milliseconds(10), hang)
        }
        let task = Task { try await registry.failover(["a", "b"], hang) }
        task.cancel()
        await #expect(throws: CancellationError.self) { try await task.value }
        #expect(tries.all == ["a", "b", "a"])
        #expect(try registry.get("a").counts == [0, 1, 1])
    }
}
