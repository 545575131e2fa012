import Caudao
import Foundation
import Testing

@Suite(.timeLimit(.minutes(2))) struct ListenerTests {
    final class Owner: Sendable {
        let breaker: Breaker
        let seen = Record<Breaker.State>()

        init() throws {
            breaker = try makeBreaker()
            breaker.onStateChange(for: self) { $0.changed($1) }
        }

        func changed(_ event: Breaker.Event) { seen.add(event.to) }
    }

    final class Marker: Error {}

    @Test func anObjectThatListensToItsOwnBreakerIsFreed() throws {
        var owner: Owner? = try Owner()
        owner?.breaker.trip()
        #expect(owner?.seen.all == [.open])
        weak var breaker = owner?.breaker
        owner = nil
        #expect(breaker == nil)
    }

    @Test func theErrorInAnEventIsFreed() throws {
        let breaker = try makeBreaker(.consecutiveFailures(1))
        var error: Marker? = Marker()
        weak var watched = error
        try breaker.acquire().failure(error)
        error = nil
        #expect(watched == nil && breaker.state == .open)
    }

    @Test func theErrorInAnEventThatWasLeftWaitingIsFreed() throws {
        var breaker: Breaker? = try makeBreaker(.consecutiveFailures(1))
        let (failed, errors) = (DispatchSemaphore(value: 0), Record<Marker>())
        errors.add(Marker())
        weak var watched = errors.all.first
        try #require(breaker).onStateChange(for: #require(breaker)) { breaker, _ in
            Thread.detachNewThread { [weak breaker] in
                breaker?.reset()
                breaker?.tryAcquire()?.failure(errors.take().first)
                failed.signal()
            }
            failed.wait()
            // After a second, a dispatch leaves other threads' events waiting.
            Thread.sleep(forTimeInterval: 1.1)
        }
        breaker?.forceOpen()
        #expect(watched != nil)
        breaker = nil
        #expect(watched == nil)
    }

    @Test func aListenerMayUseTheBreaker() throws {
        let breaker = try makeBreaker()
        let subscription = breaker.onStateChange { event in
            guard event.to == .open else { return }
            #expect(breaker.stats().opened == 1)
            #expect(throws: CircuitOpenError.self) { try breaker.call {} }
            try breaker.reconfigure(.probes(2))
            breaker.forceOpen()
        }
        let events = breaker.events()
        breaker.fail(times: 3)
        subscription.cancel()
        subscription.cancel()
        breaker.trip()
        #expect(events.all.map(\.to) == [.open, .forcedOpen, .open])
    }

    @Test func aListenerMayReportThePermitThatWasAnswered() throws {
        let breaker = try makeHalfOpen()
        let permit = try breaker.acquire()
        breaker.onStateChange(for: permit) { permit, _ in permit.success() }
        permit.answered()
        permit.failure()
        #expect(breaker.counts == [1, 0, 0])
    }

    @Test func statesShowHalfOpenWithoutTraffic() async throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(clock: clock)
        var seen: [Breaker.State] = []
        for await state in breaker.states {
            seen.append(state)
            if state == .halfOpen { break }
            Task {
                try await Task.sleep(nanoseconds: 20_000_000)
                if state == .closed { breaker.trip() } else { try clock.advance(by: .seconds(10)) }
            }
        }
        #expect(seen == [.closed, .open, .halfOpen])
    }

    @Test(arguments: [true, false]) func statesEndWithTheirTaskOrTheirBreaker(cancels: Bool)
        async throws
    {
        var breaker: Breaker? = try makeBreaker()
        let states = try #require(breaker?.states)
        let reading = Latch()
        let task = Task {
            await states.reduce(into: [Breaker.State]()) {
                $0.append($1)
                reading.open()
            }
        }
        await reading.wait()
        if cancels { task.cancel() } else { breaker = nil }
        #expect(await task.value == [.closed])
        withExtendedLifetime(breaker) {}
    }
}
