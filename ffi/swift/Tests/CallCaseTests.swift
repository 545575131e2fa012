import Caudao
import Foundation
import Testing

/// Replays `tests/calls`, or the folder in `CAUDAO_CALLS`, in each way to call.
@Suite struct CallCaseTests {
    @Test(arguments: CallStyle.allCases) func everyCaseHolds(style: CallStyle) async throws {
        var replayed = 0
        for file in try JSON.files(in: "tests/calls", unless: "CAUDAO_CALLS") {
            // Swift can express every case, whichever languages it names.
            for table in try JSON(contentsOf: file).items {
                let all = CallStyle.allCases
                if let number = table["style"].count, all[number % all.count] != style { continue }
                try await replay(table, style)
                replayed += 1
            }
        }
        #expect(replayed > 0)
        print("replayed \(replayed) cases of calls, \(style)")
    }

    private func replay(_ table: JSON, _ style: CallStyle) async throws {
        let run = try Run(table, style)
        for (index, step) in table["steps"].items.enumerated() {
            do {
                try await run.take(step)
            } catch {
                Issue.record(error, "\(table["name"].text ?? ""), step \(index + 1)")
                break
            }
        }
    }
}

private struct Tagged: CodedError {
    let tag: String
    var cause: (any Error)?
    var members: [any Error] = []

    var serviceCode: ServiceCode? { Int(tag.prefix { $0 != "<" }).map { .http($0) } }
}

/// The error `404<a` has the status 404, and is caused by the error `a`.
private func chain(_ tag: String) -> Tagged {
    let cause = tag.split(separator: "<", maxSplits: 1).dropFirst().first
    return Tagged(tag: tag, cause: cause.map { chain(String($0)) })
}

private func split(_ text: String?) -> (String, String) {
    let parts = (text ?? "").split(separator: ":", maxSplits: 1).map(String.init)
    return (parts.first ?? "", parts.count > 1 ? parts[1] : "")
}

private func describe(_ error: any Error) -> String {
    switch error {
    case let error as Tagged: "error:\(error.tag)"
    case let error as FailedResultError: "\(error.result)"
    case is any RejectedError: "rejection"
    case is TimeoutError: "timeout"
    case is CancellationError: "cancellation"
    default: "\(error)"
    }
}

private func hooks(in table: JSON) -> [Breaker.Option] {
    table["hooks"].fields.map { name, hook in
        let matches: @Sendable (String?) throws -> Bool = { tag in
            if tag == "poison" { throw Declined() }
            return hook.items.map(\.text).contains(tag)
        }
        let filter: Breaker.Option.Filter = { try matches(($0 as? Tagged)?.tag) }
        return switch name {
        case "ignore_on": .ignoreOn(filter)
        case "success_on": .successOn(filter)
        case "failure_on": .failureOn(filter)
        case "failure_on_result": .failureOnResult { try matches(split("\($0)").1) }
        default:
            .retryAfter { _ in
                guard let hint = hook.duration else { throw Declined() }
                return hint
            }
        }
    }
}

/// Its steps come one at a time, and listeners run inside them.
private final class Run: @unchecked Sendable {
    private let clock = ManualClock()
    private let breaker: Breaker
    private let style: CallStyle
    private let heard = Record<String>()
    private var listeners: [String: Breaker.Subscription] = [:]
    private var wantsCancel = Latch()
    private var scripts: [String] = []

    init(_ table: JSON, _ style: CallStyle) throws {
        self.style = style
        silenceLog()
        breaker = try Breaker(
            "service", options: options(in: table) + hooks(in: table) + [.clock(clock)])
    }

    func take(_ step: JSON) async throws {
        let listener = step["listener"].text ?? ""
        switch step["do"].text {
        case "call":
            scripts = step["attempts"].items.compactMap(\.text)
            let task = Task { try await call(step) }
            let cancelling = Task { [wantsCancel = wantsCancel] in
                await wantsCancel.wait()
                task.cancel()
            }
            let gives = await task.result
            wantsCancel.open()
            await cancelling.value
            wantsCancel = Latch()
            try #require(outcome(gives) == step["gives"].text)
            try #require(scripts == [])
        case "stream":
            let gives = await Task { try await stream(step) }.result
            try #require(outcome(gives) == step["gives"].text)
        case "listen": listen(listener, then: step["then"].text)
        case "unlisten": listeners.removeValue(forKey: listener)?.cancel()
        case "heard": try #require(heard.take() == step["events"].items.map(\.text))
        case "trip": breaker.trip()
        case "reset": breaker.reset()
        case "advance": try clock.advance(by: #require(step["seconds"].duration))
        case "expect": try breaker.expect(step)
        default: throw Unknown(name: "\(step["do"])")
        }
    }

    private func outcome(_ result: Result<String, any Error>) -> String {
        do { return try result.get() } catch { return describe(error) }
    }

    private func call(_ step: JSON) async throws -> String {
        let (deadline, retries) = (step["deadline"].duration, step["retries"].count)
        var fallback: (@Sendable (any Error) -> String)?
        if step["fallback"].flag == true { fallback = { "fallback:" + describe($0) } }
        let work: @Sendable () async throws -> String = { try await self.attemptAsync() }
        if step["timeout"].flag == true {
            // Only work that hangs is given little time, so that a busy machine fails no other.
            let hangs = scripts.contains { $0 == "hangs" || $0 == "outlives its timeout" }
            return try await breaker.call(
                timeout: hangs ? .milliseconds(100) : .seconds(3600), deadline: deadline,
                retries: retries,
                retryDelay: .zero, work, fallback: fallback)
        }
        // Blocking work cannot be cancelled.
        let isCancelled = scripts.contains { $0.hasPrefix("cancelled") || $0 == "hangs" }
        return try await (isCancelled && style == .blocking ? .async : style).call(
            breaker, deadline: deadline, retries: retries, { try self.attempt() }, orAsync: work,
            fallback: fallback)
    }

    private func attemptAsync() async throws -> String {
        switch split(scripts.first) {
        case ("hangs", _):
            scripts.removeFirst()
            try await waitForEver()
        case ("outlives its timeout", _):
            scripts.removeFirst()
            try? await waitForEver()
        case ("cancelled", let seconds):
            scripts.removeFirst()
            try clock.advance(by: .seconds(#require(Double(seconds))))
            wantsCancel.open()
            try await waitForEver()
        default: return try attempt()
        }
        return "value:late"
    }

    private func attempt() throws -> String {
        try #require(!scripts.isEmpty, "one attempt too many")
        switch split(scripts.removeFirst()) {
        case ("returns", let tag): return "value:\(tag)"
        case ("throws", let tag): throw chain(tag)
        case ("rejected", let depth):
            throw try (0..<#require(Int(depth))).reduce(rejection()) { cause, _ in
                Tagged(tag: "outer", cause: cause)
            }
        case ("rejected by self", _): return try breaker.call { "value:admitted" }
        case ("group", let tags):
            let members = try tags.split(separator: ",").map {
                $0 == "rejected" ? try rejection() : Tagged(tag: String($0))
            }
            throw Tagged(tag: "outer", members: members)
        case (let script, _): throw Unknown(name: script)
        }
    }

    private func stream(_ step: JSON) async throws -> String {
        let (count, (end, tag)) = (step["items"].count ?? 0, split(step["then"].text))
        let open: @Sendable () -> AsyncThrowingStream<String, any Error> = {
            source(
                Array(repeating: "a", count: count), then: end == "throws" ? chain(tag) : nil)
        }
        let guarded =
            step["fallback"].flag == true
            ? breaker.stream(open) { source(["fallback:" + describe($0)]) } : breaker.stream(open)
        var read = 0
        for try await item in guarded {
            if item.hasPrefix("fallback:") { return item }
            read += 1
            if read == count, end == "is closed" { break }
            if read == count, end == "is thrown into" { throw Tagged(tag: "reader") }
        }
        return "items:\(read)"
    }

    private func listen(_ name: String, then: String?) {
        listeners[name] = breaker.onStateChange(for: self) { run, event in
            run.heard.add("\(name):\(event.to.rawValue)")
            switch split(then) {
            case ("throws", _): throw Declined()
            case ("removes", let other): run.listeners.removeValue(forKey: other)?.cancel()
            case ("adds", let other) where run.listeners[other] == nil: run.listen(other, then: nil)
            case ("resets", _) where event.to == .open: run.breaker.reset()
            default: break
            }
        }
    }
}
