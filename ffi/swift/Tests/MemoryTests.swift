import Caudao
import HeapSize
import XCTest

/// Runs `work` a little to fill caches, and then `count` times, which must not grow the heap.
///
/// It blocks, because XCTest takes 1.6 kB for each second that it waits for an async test.
private func expectFlatMemory(
    over count: Int, warmUp: Int = 1000, slack: Int = 64_000, line: UInt = #line,
    _ work: @escaping @Sendable (Int) async throws -> Void
) {
    let done = DispatchSemaphore(value: 0)
    Task {
        defer { done.signal() }
        do {
            for number in 0..<warmUp { try await work(number) }
            let before = heap_size()
            for number in warmUp..<warmUp + count { try await work(number) }
            // The least leak on each turn would be 32 bytes. Dispatch keeps up to 80 kB for each thread.
            XCTAssertLessThan(heap_size() - before, slack, line: line)
        } catch {
            XCTFail("\(error)", line: line)
        }
    }
    done.wait()
}

/// Swift Testing keeps a backtrace of each error that is thrown, so these use XCTest.
final class MemoryTests: XCTestCase {
    /// Each hundred calls hold an outage and its recovery.
    func testCallsLeaveNothingBehind() throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(.slowCall(.seconds(1)), .maxConcurrent(10), clock: clock)
        breaker.onStateChange { _ in }
        let count = repeats(quick: 100_000, stress: 10_000_000)
        expectFlatMemory(over: count) { number in
            if number.isMultiple(of: 100) { try clock.advance(by: .seconds(10)) }
            @Sendable func serve() throws { if number % 100 >= 90 { throw Down() } }
            switch number % 3 {
            case 0: try? breaker.call(serve)
            case 1: try? await breaker.call(retries: 0) { () async throws in try serve() }
            default:
                let permit = breaker.tryAcquire()
                (try? serve()) == nil ? permit?.failure(Down()) : permit?.success()
            }
        }
        XCTAssertEqual(breaker.stats().opened, (1000 + count) / 100)
    }

    func testTimeoutsThatNeverExpireLeaveNothingBehind() throws {
        let breaker = try makeBreaker()
        expectFlatMemory(
            over: repeats(quick: 50_000, stress: 2_000_000), slack: 1_000_000
        ) { _ in
            try await breaker.call(timeout: .seconds(3600)) { await Task.yield() }
        }
    }

    func testReleasedBreakersAreFreed() {
        expectFlatMemory(over: repeats(quick: 5000, stress: 100_000)) { _ in
            let breaker = try makeBreaker(.consecutiveFailures(1), .ignoreOn(Declined.self))
            breaker.onStateChange(for: breaker) { _, _ in }
            let straggler = try breaker.acquire()
            try? breaker.call(retries: 1) { throw Down() }
            straggler.success()
        }
    }

    func testAFullRegistryDoesNotGrow() throws {
        let registry = try Registry(maxSize: 100)
        expectFlatMemory(over: repeats(quick: 10_000, stress: 1_000_000)) { number in
            try? registry.get("tenant \(number)").call { if number % 7 == 0 { throw Down() } }
        }
        XCTAssertEqual(registry.count, 100)
    }
}
