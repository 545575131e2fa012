import Caudao
import CaudaoURLSession
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

struct Down: Error {}

// Not optimized, so that the compiler cannot see through a call and drop it.
@inline(never) @_optimize(none) func work(_ input: Int) throws -> Int { input }
@inline(never) @_optimize(none) func asyncWork(_ input: Int) async throws -> Int { input }
@inline(never) @_optimize(none) func pass<T>(_ items: [T]) -> [T] { items }
@inline(never) @_optimize(none) func failingWork() throws -> Int { throw Down() }

/// What any wrapper pays to run code around async work on its caller's actor: the executor checks.
@inline(__always) func passThrough<T: Sendable>(
    isolation: isolated (any Actor)? = #isolation, _ inner: () async throws -> T
) async throws -> T {
    _ = try work(0)
    let value = try await inner()
    _ = try work(0)
    return value
}

/// The Rust call's overhead, and the text that a row's name must have.
let arguments = Array(ProcessInfo.processInfo.arguments.dropFirst())
let rust = arguments.first.flatMap(Double.init) ?? .nan
let only = arguments.dropFirst().first ?? ""
let (many, few) = (2_000_000, 20_000)

/// Nanoseconds per call, in the best of fifteen rounds.
func best(_ calls: Int, _ round: (Int) async throws -> Void) async rethrows -> Double {
    var least = Duration.seconds(3600)
    for _ in 0..<15 {
        let start = ContinuousClock.now
        try await round(calls)
        least = min(least, .now - start)
    }
    return least / .nanoseconds(calls)
}

func report(_ row: String, _ overhead: Double, note: String = "") {
    let label = row.padding(toLength: 40, withPad: " ", startingAt: 0)
    print("  " + label + String(format: "%7.1f ns", overhead) + note)
}

func time(
    _ row: String, _ calls: Int = few, less bare: Double = 0, againstRust: Bool = false,
    _ round: (Int) async throws -> Void
) async rethrows {
    guard only.isEmpty || row.contains(only) else { return }
    let overhead = try await best(calls, round) - bare
    let comparison = String(format: "   Rust %.1f ns, %+.1f ns", rust, overhead - rust)
    report(row, overhead, note: againstRust ? comparison : "")
}

func callInTwoThreads(_ breaker: Breaker, _ calls: Int) {
    DispatchQueue.concurrentPerform(iterations: 2) { _ in call(breaker, calls) }
}

func call(_ breaker: Breaker, _ calls: Int) {
    for input in 0..<calls { _ = try? breaker.call { try work(input) } }
}

/// Prints the overhead of each kind of call.
@main struct Benchmark {
    static func main() async throws {
        try await Task.detached(operation: run).value
    }

    @Sendable static func run() async throws {
        let start = ContinuousClock.now
        let breaker = try Breaker("bench", .openFor(.seconds(3600)))
        call(breaker, 1)
        let startUp = (.now - start) / .nanoseconds(1)
        Breaker.logHandler = { _ in }
        print("Swift")
        report("a process's first breaker and call", startUp)

        // It learns its service from successes that are spread over ten seconds.
        try await Task.sleep(for: .seconds(10))
        // For its first tenth of a second, every call reads the clock.
        _ = await best(many) { call(breaker, $0) }
        let bare = try await best(many) { for input in 0..<$0 { _ = try work(input) } }
        try await healthyCalls(breaker, bare: bare)
        try await options(bare: bare)
        try await failuresAndRejections(breaker)
        try await crowd(bare: bare)
        try await registries()
        try await adapter("URLSession adapter", status: 200, threshold: 5)
        try await adapter("URLSession adapter, 503", status: 503, threshold: 1_000_000_000)
        try await adapter("URLSession adapter, rejection", status: 503, threshold: 5)
    }

    static func healthyCalls(_ breaker: Breaker, bare: Double) async throws {
        await time("healthy call", many, less: bare, againstRust: true) { call(breaker, $0) }
        await time("healthy call, 2 threads", many, less: bare) { callInTwoThreads(breaker, $0) }
        let (numbers, words) = ([1], ["one"])
        let bareArray = await best(many) { for _ in 0..<$0 { _ = pass(numbers) } }
        try await time("healthy call that gives an array", many, less: bareArray) {
            for _ in 0..<$0 { _ = try breaker.call { pass(numbers) } }
        }
        try await time("healthy call, a second type of array", many, less: bareArray) {
            for _ in 0..<$0 { _ = try breaker.call { pass(words) } }
        }
        try await time("healthy call with fallback", less: bare) { calls in
            for input in 0..<calls {
                _ = try breaker.call({ try work(input) }, fallback: { _ in 0 })
            }
        }

        let bareAsync = try await best(many) {
            for input in 0..<$0 { _ = try await asyncWork(input) }
        }
        try await time("healthy async call", many, less: bareAsync, againstRust: true) {
            for input in 0..<$0 { _ = try await breaker.call { try await asyncWork(input) } }
        }
        try await time("an async wrapper that does nothing", many, less: bareAsync + 2 * bare) {
            for input in 0..<$0 { _ = try await passThrough { try await asyncWork(input) } }
        }
        try await time("healthy async call with retries", less: bareAsync) {
            for input in 0..<$0 {
                _ = try await breaker.call(retries: 2) { try await asyncWork(input) }
            }
        }
        try await time("healthy async call with timeout", few / 10, less: bareAsync) {
            for input in 0..<$0 {
                _ = try await breaker.call(timeout: .seconds(1)) { try await asyncWork(input) }
            }
        }
        try await time("healthy async call with deadline", few / 10, less: bareAsync) {
            for input in 0..<$0 {
                _ = try await breaker.call(deadline: .seconds(1)) { try await asyncWork(input) }
            }
        }

        try await time("permit") { for _ in 0..<$0 { try breaker.acquire().success() } }
        let endless: @Sendable () -> AsyncStream<Int> = { AsyncStream { 0 } }
        let bareItem = await best(few) { for await _ in endless().prefix($0) {} }
        try await time("stream, each element", less: bareItem) {
            for try await _ in breaker.stream(endless).prefix($0) {}
        }
    }

    static func options(bare: Double) async throws {
        let options: KeyValuePairs<String, [Breaker.Option]> = [
            "time window": [.failureRate(0.5)],
            "count window of 100": [.failureRate(0.5), .windowCalls(100)],
            "largest count window": [.failureRate(0.5), .windowCalls(1_000_000)],
            "slowCall": [.slowCall(.seconds(1))],
            "maxConcurrent": [.maxConcurrent(10)],
            "maxConcurrent auto": [.maxConcurrent(.auto)],
            "failureOnResult": [.failureOnResult(of: Int.self) { $0 < 0 }],
        ]
        for (label, options) in options {
            let breaker = try Breaker("bench", options: options)
            await time("healthy call, \(label)", 10 * few, less: bare) { call(breaker, $0) }
        }
    }

    static func failuresAndRejections(_ breaker: Breaker) async throws {
        let bare = await best(few) { for _ in 0..<$0 { _ = try? failingWork() } }
        try breaker.reconfigure(.consecutiveFailures(1_000_000_000))
        await time("failure", less: bare) { for _ in 0..<$0 { _ = try? breaker.call(failingWork) } }
        try await time("failure with fallback", less: bare) { calls in
            for _ in 0..<calls { _ = try breaker.call(failingWork) { _ in 0 } }
        }
        await time("async failure", less: bare) {
            for _ in 0..<$0 { _ = try? await breaker.call { () async throws in try failingWork() } }
        }
        breaker.trip()
        await time("rejection") { call(breaker, $0) }
        await time("rejection, with no error made") { for _ in 0..<$0 { _ = breaker.tryAcquire() } }
        await time("rejection, 2 threads") { callInTwoThreads(breaker, $0) }
    }

    static func crowd(bare: Double) async throws {
        let crowd = try (0..<10_000).map { _ in try Breaker("bench", .openFor(.seconds(3600))) }
        func inTurn(_: Int) { for one in crowd { _ = try? one.call { try work(0) } } }
        await time("healthy call, 10,000 breakers", crowd.count, less: bare, inTurn)
        for one in crowd { one.trip() }
        await time("rejection, 10,000 breakers", crowd.count, inTurn)
        await time("health, for each of 10,000 breakers", crowd.count) { _ in _ = health() }
        try await time("new breaker") { for _ in 0..<$0 { _ = try Breaker("new") } }
        withExtendedLifetime(crowd) {}
    }

    static func registries() async throws {
        for size in [1, 10_000] {
            let registry = Registry()
            let keys = (0..<size).map { "https://host-\($0).example:443" }
            try await time("registry look-up, \(size) keys", 100_000) {
                for turn in 0..<$0 { _ = try registry.get(keys[turn % size]) }
            }
        }
        let registry = Registry()
        try await time("failover, first key answers") { calls in
            for input in 0..<calls {
                _ = try registry.failover(["main", "spare"]) { _ in try work(input) }
            }
        }
        var key = 0
        try await time("registry, new key when full") {
            for _ in 0..<$0 {
                key += 1
                _ = try registry.get("\(key)")
            }
        }
    }

    /// No request is sent, since a socket's noise is larger than what is measured.
    static func adapter(_ row: String, status: Int, threshold: Int) async throws {
        let url = URL(string: "https://inventory.example/items")!
        let request = URLRequest(url: url)
        let response = HTTPURLResponse(
            url: url, statusCode: status, httpVersion: nil, headerFields: [:])!
        let registry = try Registry(.consecutiveFailures(threshold), .openFor(.seconds(3600)))
        let http = BreakerSession(registry: registry)
        await time(row, 5000) {
            for _ in 0..<$0 { _ = try? await http.perform(request) { _ in ((), response) } }
        }
    }
}
