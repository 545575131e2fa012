import Caudao
import Foundation
import Testing

struct OutcomeTests {
    enum Wrapper: Error {
        case bare(any Error)
        case labelled(code: Int, error: (any Error)?)
        case pair(any Error, any Error)
        case list([any Error])
    }

    final class Ring: Error, @unchecked Sendable {
        var cause: (any Error)?
    }

    @Test func theCallThatTripsItGetsItsOwnErrorAndSoDoesTheEvent() throws {
        let breaker = try makeBreaker()
        let events = breaker.events()
        for attempt in 1...3 {
            #expect(throws: Down(attempt: attempt)) {
                try breaker.call { throw Down(attempt: attempt) }
            }
        }
        #expect(events.all.map { $0.error as? Down } == [Down(attempt: 3)])
        #expect {
            try breaker.call { Issue.record("it ran") }
        } throws: {
            $0.localizedDescription == """
                circuit "service" is open: 3 calls failed in a row, the last with Down; retry in 10 s
                """
        }
        #expect(breaker.tryAcquire() == nil)
    }

    @Test func filtersMayBeTypesOfError() throws {
        let breaker = try makeBreaker(
            .failureOn(Down.self, Declined.self), .successOn(Declined.self),
            .ignoreOn { ($0 as? Down)?.attempt == 1 })
        breaker.fail(with: Declined())
        #expect(breaker.counts == [1, 0, 0])
        breaker.fail(with: Down(attempt: 1))
        #expect(breaker.counts == [1, 0, 1])
        breaker.fail()
        #expect(breaker.counts == [1, 1, 1])
        breaker.fail(with: Ring())
        #expect(breaker.counts == [1, 1, 2])
    }

    @Test func aResultCanBeAFailureAndIsStillReturned() async throws {
        let breaker = try makeBreaker(.failureOnResult(of: Int.self) { $0 >= 500 })
        #expect(try breaker.call { 503 } == 503)
        #expect(try await breaker.call { await Task { 503 }.value } == 503)
        #expect(try breaker.call { 200 } == 200)
        #expect(try breaker.call { "503" } == "503")
        #expect(breaker.counts == [2, 2, 0])
    }

    @Test func filtersAreReconfiguredOnlyIfEveryOptionIsRight() throws {
        let breaker = try makeBreaker(.ignoreOn(Down.self))
        #expect(throws: InvalidArgumentError.self) {
            try breaker.reconfigure(.ignoreOn(nil), .probes(0))
        }
        breaker.fail()
        try breaker.reconfigure(.ignoreOn(nil), .failureOnResult { _ in true })
        breaker.fail()
        try breaker.call {}
        try breaker.reconfigure(.failureOnResult(nil))
        try breaker.call {}
        #expect(breaker.counts == [1, 2, 1])
    }

    @Test func aHintLengthensTheOpenPeriod() throws {
        let breaker = try makeBreaker(.retryAfter { ($0 as? Down).map { .seconds($0.attempt) } })
        for (hint, period) in [(25, 25), (-25, 10), (Int.max, 60)] {
            breaker.reset()
            breaker.fail(with: Down(attempt: hint), times: 3)
            #expect(breaker.stats().retryAfter == .seconds(period))
        }
    }

    @Test func anotherBreakersRejectionIsIgnoredHoweverItIsWrapped() throws {
        let (outer, rejection) = (try makeBreaker(.failureOn { _ in true }), try rejection())
        let bridged = NSError(domain: "app", code: 1, userInfo: [NSUnderlyingErrorKey: rejection])
        let errors = [
            rejection, Wrapper.bare(rejection), Wrapper.labelled(code: 1, error: rejection),
            bridged,
            Wrapper.bare(bridged),
        ]
        for error in errors {
            #expect(isRejection(error))
            outer.fail(with: error)
        }
        #expect(outer.counts == [0, 0, errors.count])
    }

    @Test func aGroupIsARejectionOnlyIfAllOfItsMembersAre() throws {
        let rejection = try rejection()
        #expect(isRejection(Wrapper.pair(rejection, Wrapper.bare(rejection))))
        #expect(isRejection(Wrapper.list([rejection, rejection])))
        #expect(!isRejection(Wrapper.pair(rejection, Down())))
        #expect(!isRejection(Wrapper.list([rejection, Down()])))
        #expect(!isRejection(Wrapper.list([])))
    }

    @Test func aCancellationCountsInAPayloadButNotInAnArray() throws {
        let breaker = try makeBreaker()
        breaker.fail(with: Wrapper.pair(Down(), CancellationError()))
        #expect(breaker.counts == [0, 0, 1])
        breaker.fail(with: Wrapper.list([Down(), CancellationError()]))
        #expect(breaker.counts == [0, 1, 1])
    }

    @Test func anErrorThatIsItsOwnCauseIsNoRejection() {
        let ring = Ring()
        ring.cause = ring
        #expect(!isRejection(ring))
        ring.cause = nil
    }

    @Test func aProbeThatThrowsAnIgnoredErrorReturnsItsSlot() throws {
        let breaker = try makeHalfOpen(.ignoreOn(Declined.self))
        breaker.fail(with: Declined())
        try breaker.call {}
        #expect(breaker.state == .closed)
    }

    @Test func beingOfflineIsNotCounted() throws {
        let breaker = try makeBreaker(.failureOn { _ in true })
        breaker.fail(with: URLError(.notConnectedToInternet), times: 5)
        breaker.fail(with: Wrapper.bare(URLError(.dataNotAllowed)))
        breaker.fail(
            with: NSError(domain: NSURLErrorDomain, code: NSURLErrorNotConnectedToInternet))
        #expect(breaker.counts == [0, 0, 7])
        breaker.fail(with: URLError(.timedOut))
        #expect(breaker.counts == [0, 1, 7])
    }

    @Test func longDurationsStayLongAndNonsenseIsRefused() throws {
        let breaker = try makeBreaker(.openFor(.milliseconds(1 << 31)))
        breaker.trip()
        #expect(breaker.stats().retryAfter == .milliseconds(1 << 31))
        try breaker.reconfigure(
            .openFor(Duration(secondsComponent: 1, attosecondsComponent: 600_000_000)))
        breaker.trip()
        #expect(breaker.stats().retryAfter == .nanoseconds(1_000_000_001))
        for nonsense in [Duration.seconds(-1), .seconds(Int64.max) * 4, .seconds(Int64.min)] {
            #expect(throws: InvalidArgumentError.self) { try makeBreaker(.openFor(nonsense)) }
        }
        #expect(throws: InvalidArgumentError.self) { try ManualClock().advance(by: .seconds(-1)) }
    }

    @MainActor @Test func anAsyncCallStaysOnItsActor() async throws {
        var steps = 0
        try await makeBreaker().call(retries: 1, retryDelay: .zero) {
            await Task.yield()
            MainActor.assertIsolated()
            steps += 1
            throw Down()
        } fallback: { _ in
            steps += 10
        }
        #expect(steps == 12)
    }
}
