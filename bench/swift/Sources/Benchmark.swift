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

func report(_ path: String, _ overhead: Double, note: String = "") {
    let label = path.padding(toLength: 36, withPad: " ", startingAt: 0)
    print("  " + label + String(format: "%7.1f ns", overhead) + note)
}

/// Prints the overhead of each kind of call. The argument is the Rust call's.
@main struct Benchmark {
    static func main() async throws {
        try await Task.detached(operation: run).value
    }

    @Sendable static func run() async throws {
        let rust = CommandLine.arguments.last.flatMap(Double.init) ?? .nan
        let start = ContinuousClock.now
        let breaker = try Breaker("bench", .openFor(.seconds(3600)))
        _ = try breaker.call { try work(0) }
        let startUp = (.now - start) / .nanoseconds(1)
        // It learns its service from successes that are spread over ten seconds.
        try await Task.sleep(for: .seconds(10))
        let (many, few) = (2_000_000, 20_000)
        let bare = try await best(many) { for input in 0..<$0 { _ = try work(input) } }
        let bareAsync = try await best(many) {
            for input in 0..<$0 { _ = try await asyncWork(input) }
        }
        let bareFailure = await best(few) { for _ in 0..<$0 { _ = try? failingWork() } }

        @Sendable func healthy(_ calls: Int) {
            for input in 0..<calls { _ = try? breaker.call { try work(input) } }
        }
        print("Swift")
        report("a process's first breaker and call", startUp)
        // For its first tenth of a second, every call reads the clock.
        _ = await best(many, healthy)
        var took = await best(many, healthy)
        let comparison = String(format: "   Rust %.1f ns, %+.1f ns", rust, took - bare - rust)
        report("healthy call", took - bare, note: comparison)

        took = await best(many) { calls in
            DispatchQueue.concurrentPerform(iterations: 2) { _ in healthy(calls) }
        }
        report("healthy call, 2 threads", took - bare)

        took = try await best(many) {
            for input in 0..<$0 { _ = try await breaker.call { try await asyncWork(input) } }
        }
        let asyncComparison = String(format: "   %+.1f ns over Rust", took - bareAsync - rust)
        report("healthy async call", took - bareAsync, note: asyncComparison)

        took = try await best(many) {
            for input in 0..<$0 { _ = try await passThrough { try await asyncWork(input) } }
        }
        report("an async wrapper that does nothing", took - bareAsync - 2 * bare)

        took = try await best(few) {
            for input in 0..<$0 {
                _ = try await breaker.call(retries: 2) { try await asyncWork(input) }
            }
        }
        report("healthy async call with retries", took - bareAsync)

        took = try await best(few / 10) {
            for input in 0..<$0 {
                _ = try await breaker.call(timeout: .seconds(1)) { try await asyncWork(input) }
            }
        }
        report("healthy async call with timeout", took - bareAsync)

        report(
            "permit", try await best(few) { for _ in 0..<$0 { try breaker.acquire().success() } })

        let options: KeyValuePairs<String, [Breaker.Option]> = [
            "time window": [.failureRate(0.5)],
            "count window of 100": [.failureRate(0.5), .windowCalls(100)],
            "largest count window": [.failureRate(0.5), .windowCalls(1_000_000)],
            "slowCall": [.slowCall(.seconds(1))],
            "maxConcurrent": [.maxConcurrent(10)],
        ]
        for (label, options) in options {
            let breaker = try Breaker("bench", options: options)
            took = try await best(10 * few) {
                for input in 0..<$0 { _ = try breaker.call { try work(input) } }
            }
            report("healthy call, \(label)", took - bare)
        }

        try breaker.reconfigure(.consecutiveFailures(1_000_000_000))
        took = await best(few) { for _ in 0..<$0 { _ = try? breaker.call(failingWork) } }
        report("failure", took - bareFailure)

        took = await best(few) {
            for _ in 0..<$0 { _ = try? await breaker.call { () async throws in try failingWork() } }
        }
        report("async failure", took - bareFailure)

        let crowd = try (0..<10_000).map { _ in try Breaker("bench", .openFor(.seconds(3600))) }
        func inTurn(_: Int) { for one in crowd { _ = try? one.call { try work(0) } } }
        report("healthy call, 10,000 breakers", await best(crowd.count, inTurn) - bare)

        for one in crowd + [breaker] { one.trip() }
        report("rejection", await best(few, healthy))
        took = await best(few) { calls in
            DispatchQueue.concurrentPerform(iterations: 2) { _ in healthy(calls) }
        }
        report("rejection, 2 threads", took)
        report("rejection, 10,000 breakers", await best(crowd.count, inTurn))
        report("new breaker", try await best(few) { for _ in 0..<$0 { _ = try Breaker("new") } })
        try await registries()
        try await adapter("URLSession adapter", status: 200, threshold: 5)
        try await adapter("URLSession adapter, 503", status: 503, threshold: 1_000_000_000)
        try await adapter("URLSession adapter, rejection", status: 503, threshold: 5)
    }

    static func registries() async throws {
        for size in [1, 10_000] {
            let registry = Registry()
            let keys = (0..<size).map { "https://host-\($0).example:443" }
            let took = try await best(100_000) {
                for turn in 0..<$0 { _ = try registry.get(keys[turn % size]) }
            }
            report("registry look-up, \(size) keys", took)
        }
        let registry = Registry()
        var key = 0
        let took = try await best(20_000) {
            for _ in 0..<$0 {
                key += 1
                _ = try registry.get("\(key)")
            }
        }
        report("registry, new key when full", took)
    }

    /// No request is sent, since a socket's noise is larger than what is measured.
    static func adapter(_ path: String, status: Int, threshold: Int) async throws {
        let url = URL(string: "https://inventory.example/items")!
        let request = URLRequest(url: url)
        let response = HTTPURLResponse(
            url: url, statusCode: status, httpVersion: nil, headerFields: [:])!
        let registry = try Registry(.consecutiveFailures(threshold), .openFor(.seconds(3600)))
        let http = BreakerSession(registry: registry)
        let took = await best(5000) {
            for _ in 0..<$0 { _ = try? await http.perform(request) { _ in ((), response) } }
        }
        report(path, took)
    }
}
