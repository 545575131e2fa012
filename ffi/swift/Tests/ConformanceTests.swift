import Caudao
import Foundation
import Testing

/// Replays `tests/scenarios`, or the folder in `CAUDAO_SCENARIOS`, through the public API.
@Suite struct ConformanceTests {
    @Test func everyScenarioHolds() async throws {
        var replayed = 0
        for file in try JSON.files(in: "tests/scenarios", unless: "CAUDAO_SCENARIOS") {
            for scenario in try JSON(contentsOf: file).items where scenario.isForSwift {
                await replay(scenario)
                replayed += 1
            }
        }
        #expect(replayed > 0)
        print("replayed \(replayed) scenarios")
    }

    private func replay(_ scenario: JSON) async {
        var stepNumber = 0
        do {
            guard let run = try Run(scenario) else { return }
            for step in scenario["steps"].items {
                stepNumber += 1
                for _ in 0..<(step["times"].count ?? 1) { try await run.take(step) }
            }
            for task in run.tasks.values { await task.cancelAndWait() }
        } catch {
            Issue.record(error, "\(scenario["name"].text ?? ""), step \(stepNumber)")
        }
    }
}

private final class Run {
    private var clock = ManualClock()
    private var breaker: Breaker
    private var events: Record<Breaker.Event>
    private var permits: [String: Breaker.Permit] = [:]
    private var exported = ""
    private let name: String
    var tasks: [String: Task<Void, any Error>] = [:]

    /// None if the breaker is refused, as the scenario says it must be.
    init?(_ scenario: JSON) throws {
        let name = scenario["breaker_name"].text ?? "service"
        let options = try options(in: scenario) + [.clock(clock)]
        silenceLog()
        guard let breaker = try unlessRefused(scenario, { try Breaker(name, options: options) })
        else { return nil }
        self.name = name
        self.breaker = breaker
        events = breaker.events()
    }

    func take(_ step: JSON) async throws {
        let id = step["permit"].text ?? ""
        let permit = { try #require(self.permits[id]) }
        switch step["do"].text {
        case "calls": try call(step["outcome"].text)
        case "acquire": permits[id] = try breaker.acquire()
        case "rejected": try expectRejection(step)
        case "success": try permit().success()
        case "failure": try permit().failure(retryAfter: step["retry_after"].duration)
        case "ignore": try permit().ignore()
        case "answered": try permit().answered()
        case "drop": permits[id] = nil
        case "start": tasks[id] = await breaker.start()
        case "cancel": try await #require(tasks[id]).cancelAndWait()
        case "advance": try clock.advance(by: #require(step["seconds"].duration))
        case "trip": breaker.trip()
        case "force_open": breaker.forceOpen()
        case "force_closed": breaker.forceClosed()
        case "reset": breaker.reset()
        case "reconfigure":
            try unlessRefused(step) { try breaker.reconfigure(options: options(in: step)) }
        case "new_clock":
            clock = ManualClock()
            try breaker.reconfigure(.clock(clock))
        case "new_breaker":
            breaker = try Breaker(name, options: options(in: step) + [.clock(clock)])
            events = breaker.events()
        case "export":
            exported = breaker.exportState()
            try #require(exported.hasPrefix(step["starts_with"].text ?? "{"))
        case "restore":
            try unlessRefused(step) { try breaker.restoreState(step["text"].text ?? exported) }
        case "events":
            let seen = events.take().map {
                [$0.name, $0.from.rawValue, $0.to.rawValue, $0.reason.rawValue]
            }
            let expected = step["events"].items.map {
                [name, $0["from"].text, $0["to"].text, $0["reason"].text]
            }
            try #require(seen == expected)
        case "expect": try breaker.expect(step)
        default: throw Unknown(name: "\(step["do"])")
        }
    }

    private func call(_ outcome: String?) throws {
        switch outcome {
        case "success": try breaker.call {}
        case "failure": try #require(throws: Down.self) { try breaker.call { throw Down() } }
        default: try breaker.acquire().ignore()
        }
    }

    private func expectRejection(_ step: JSON) throws {
        try #require {
            try breaker.acquire()
        } throws: {
            guard let error = $0 as? any RejectedError else { return false }
            return error.breakerName == name && error.reason.rawValue == step["reason"].text
                && error.retryAfter == step["retry_after"].duration
                && (error is BulkheadFullError) == (error.reason == .full)
        }
    }
}

extension Breaker {
    func expect(_ step: JSON) throws {
        let stats = stats()
        let counts = [
            "successes": stats.successes, "failures": stats.failures, "ignored": stats.ignored,
            "rejected": stats.rejected, "slow": stats.slow, "opened": stats.opened,
            "streak": stats.streak, "window_calls": stats.windowCalls,
            "window_failures": stats.windowFailures,
        ]
        for (key, expected) in step.fields where key != "do" {
            switch key {
            case "state":
                try #require(stats.state.rawValue == expected.text && state == stats.state)
            case "retry_after": try #require(stats.retryAfter == expected.duration)
            case "unhealthy_for": try #require(stats.unhealthyFor == expected.duration)
            case "rejected_by_reason":
                for (spelling, count) in expected.fields {
                    let reason = try #require(Breaker.RejectReason(rawValue: spelling))
                    try #require(stats.rejectedByReason[reason] == count.count)
                }
            default: try #require(counts[key] == expected.count, "\(key)")
            }
        }
    }
}

struct Unknown: Error {
    let name: String
}

@discardableResult
private func unlessRefused<T>(_ step: JSON, _ work: () throws -> T) throws -> T? {
    if step["refused"].isNull { return try work() }
    let names = step["refused"]["mentions"].items.compactMap(\.text).map { name in
        let words = name.split(separator: "_")
        return words[0] + words.dropFirst().map(\.capitalized).joined()
    }
    try #require {
        try work()
    } throws: { error in
        error is InvalidArgumentError && names.allSatisfy { "\(error)".contains($0) }
    }
    return nil
}

func options(in step: JSON) throws -> [Breaker.Option] {
    try step["options"].fields.map { name, value in
        switch name {
        case "consecutive_failures": .consecutiveFailures(value.count)
        case "failure_rate": .failureRate(value.number)
        case "window": .window(value.duration)
        case "window_calls": .windowCalls(value.count)
        case "min_calls": .minCalls(value.count)
        case "slow_call": .slowCall(value.duration)
        case "cancel_counts_after": .cancelCountsAfter(value.duration)
        case "open_for": .openFor(value.duration)
        case "max_open_for": .maxOpenFor(value.duration)
        case "jitter": .jitter(value.number)
        case "max_retry_after": .maxRetryAfter(value.duration)
        case "probes": .probes(value.count)
        case "probe_timeout": .probeTimeout(value.duration)
        case "ramp_up": .rampUp(value.duration)
        case "max_concurrent" where value.text == "auto": .maxConcurrent(.auto)
        case "max_concurrent": .maxConcurrent(value.count)
        case "count_throttling": .countThrottling(value.flag)
        case "retry_budget": .retryBudget(value.number)
        case "shadow": .shadow(value.flag)
        case "adaptive": .adaptive(value.flag)
        default: throw Unknown(name: name)
        }
    }
}
