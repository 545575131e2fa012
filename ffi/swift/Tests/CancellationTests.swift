import Caudao
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

@Suite(.timeLimit(.minutes(2))) struct CancellationTests {
    @Test func fiveKeystrokesCountNothingButALongWaitDoes() async throws {
        let service = try LoopbackService(status: nil)
        var requests = service.requests.makeAsyncIterator()
        let clock = ManualClock()
        let breaker = try makeBreaker(clock: clock)
        for milliseconds in [300, 300, 300, 300, 300, 5000] {
            let search = await breaker.start {
                _ = try await URLSession.shared.data(from: service.url)
            }
            await requests.next()
            try clock.advance(by: .milliseconds(milliseconds))
            await search.cancelAndWait()
        }
        #expect(breaker.counts == [0, 1, 5])
    }

    @Test func aCancelledRequestIsKnownByItsErrorAlone() async throws {
        let breaker = try makeBreaker()
        for error in [URLError(.cancelled), CancellationError()] as [any Error] {
            _ = await breaker.start { throw error }.result
            breaker.fail(with: error)
        }
        #expect(breaker.counts == [0, 0, 4])
    }

    @Test func aClientsOwnErrorForCancellationIsACancellation() async throws {
        let breaker = try makeBreaker()
        await breaker.start { do { try await waitForEver() } catch { throw Down() } }
            .cancelAndWait()
        #expect(breaker.counts == [0, 0, 1])
    }

    @Test func quickCancellationsLeaveTheStreakAlone() async throws {
        let breaker = try makeBreaker()
        breaker.fail(times: 2)
        for _ in 0..<50 { await breaker.start().cancelAndWait() }
        #expect(breaker.state == .closed)
        breaker.fail()
        #expect(breaker.state == .open)
    }

    @Test func cancellingEndsTheWaitForARetry() async throws {
        let classified = Latch()
        let breaker = try makeBreaker(
            .maxRetryAfter(.seconds(3600)),
            .retryAfter { _ in
                classified.open()
                return .seconds(3600)
            })
        let task = Task {
            try await breaker.call(retries: 1) {
                await Task.yield()
                throw Down()
            }
        }
        await classified.wait()
        task.cancel()
        await #expect(throws: CancellationError.self) { try await task.value }
        #expect(breaker.counts == [0, 1, 0])
    }
}
