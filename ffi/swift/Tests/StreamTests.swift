import Caudao
import Testing

@Suite(.timeLimit(.minutes(2))) struct StreamTests {
    @MainActor @Test func streamsThatAreLeftEarlyAreSuccesses() async throws {
        let breaker = try makeHalfOpen()
        let numbers = breaker.stream { source([1, 2]) }
        #expect(breaker.state == .halfOpen)
        for _ in 0..<1000 {
            for try await _ in numbers {
                #expect(breaker.state == .closed)
                break
            }
        }
        #expect(breaker.counts == [1000, 0, 0])
    }

    @Test func aFallbackIsReadToItsEnd() async throws {
        let numbers = try makeBreaker().stream {
            source([Int](), then: Down())
        } fallback: { _ in
            source([8, 9])
        }
        #expect(try await numbers.reduce(into: []) { $0.append($1) } == [8, 9])
    }

    @Test(arguments: [([], [0, 1, 0]), ([1], [0, 0, 1])])
    func aCancelledStreamThatEndsQuietlyIsNoSuccess(items: [Int], counts: [Int]) async throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(clock: clock)
        let opened = Latch()
        let (stalling, feed) = AsyncStream<Int>.makeStream()
        for item in items { feed.yield(item) }
        let numbers = breaker.stream {
            if items.isEmpty { opened.open() }
            return stalling
        }
        let task = Task { for try await _ in numbers { opened.open() } }
        await opened.wait()
        try clock.advance(by: .seconds(5))
        await task.cancelAndWait()
        feed.finish()
        #expect(breaker.counts == counts)
    }
}
