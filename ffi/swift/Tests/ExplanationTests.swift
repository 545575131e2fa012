import Caudao
import CaudaoURLSession
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private struct DriverError: CodedError, CustomStringConvertible {
    let serviceCode: ServiceCode?

    var description: String { "password=hunter2" }
}

private enum RepositoryError: Error {
    case failed(any Error)
}

extension Breaker {
    fileprivate func rejection() throws -> any RejectedError {
        do { _ = try acquire() } catch let rejection as RejectedError { return rejection }
        throw Down()
    }
}

@Suite(.timeLimit(.minutes(2))) struct ExplanationTests {
    @Test func theLogTheEventTheStatsAndEachRejectionSayWhy() async throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(clock: clock)
        let events = breaker.events()
        let error = RepositoryError.failed(DriverError(serviceCode: .sqlState("08006")))
        let why = "3 calls failed in a row over 2 s, the last with RepositoryError (SQLSTATE 08006)"
        let log = try await logged {
            for _ in 1...3 {
                try clock.advance(by: .seconds(1))
                breaker.fail(with: error)
            }
        }
        #expect(log.map(\.message) == [#"circuit "service" opened: \#(why); next probe in 10 s"#])
        #expect(log.map(\.isWarning) == [true])
        let fields = ["breaker", "to_state", "failures", "code", "status"].map {
            log.first?.fields[$0]
        }
        #expect(fields == ["service", "open", "3", "SQLSTATE 08006", nil])

        let rejection = try breaker.rejection()
        let explanation = try #require(rejection.explanation)
        #expect(rejection.description == #"circuit "service" is open: \#(why); retry in 10 s"#)
        #expect(explanation.rule == .consecutiveFailures && explanation.lasted == .seconds(2))
        let counts: [Int] = [explanation.failures, explanation.calls, explanation.failedProbes]
        #expect(counts == [3, 3, 0])
        #expect(explanation.errorType == "RepositoryError" && explanation.code == "SQLSTATE 08006")
        #expect(events.all.map(\.explanation) == [explanation])
        #expect(breaker.stats().explanation == explanation)
    }

    @Test func eachRejectionKeepsTheExplanationOfItsOwnTime() async throws {
        let clock = ManualClock()
        let breaker = try makeBreaker(.consecutiveFailures(1), clock: clock)
        breaker.fail()
        var rejections = [try breaker.rejection()]
        try clock.advance(by: .seconds(10))
        breaker.fail(with: Declined())
        rejections.append(try breaker.rejection())
        breaker.trip()
        rejections.append(try breaker.rejection())
        let log = await logged { breaker.reset() }
        #expect(
            rejections.map(\.explanation?.description) == [
                "1 call failed, the last with Down",
                "1 call failed, and 1 probe has failed since, the last with Declined",
                "it was opened by hand",
            ])
        #expect(log.map(\.message) == [#"circuit "service" is closed (manual)"#])
        #expect(log.map(\.isWarning) == [false] && breaker.stats().explanation == nil)
    }

    @Test func aFullBulkheadHasNone() throws {
        let breaker = try makeBreaker(.maxConcurrent(1))
        let permit = try breaker.acquire()
        #expect(try breaker.rejection().explanation == nil)
        permit.success()
    }

    @Test func aCircuitThatOpensWithNoCallAtHandKnowsItsLastFailureAndFreesIt() throws {
        final class Refused: Error {}
        let clock = ManualClock()
        let breaker = try Breaker("new", .clock(clock))
        let inFlight = try (0..<10).map { _ in try breaker.acquire() }
        var error: Refused? = Refused()
        weak var watched = error
        for _ in 1...5 { try breaker.acquire().failure(error) }
        error = nil
        #expect(breaker.state == .closed && watched == nil)
        try clock.advance(by: .seconds(1))
        #expect(try breaker.rejection().explanation?.errorType == "Refused")
        withExtendedLifetime(inFlight) {}
    }

    @Test func aCodeIsNamedWithoutTheTextAroundIt() throws {
        let cases: [(ServiceCode, String)] = [
            (.http(503), "HTTP 503"), (.grpc(14), "gRPC UNAVAILABLE"),
            (.redis("LOADING the secret"), "Redis LOADING"),
        ]
        for (code, named) in cases {
            let breaker = try makeBreaker(.consecutiveFailures(1))
            try breaker.acquire().report(code)
            #expect(
                breaker.stats().explanation?.description == "1 call failed, the last with \(named)")
        }
    }

    @Test func aStatusThatOpensItIsInTheEventWithItsResponse() async throws {
        let url = try LoopbackService(status: 503).url
        let http = BreakerSession(registry: try Registry(.consecutiveFailures(1)))
        let plain = try makeBreaker(.consecutiveFailures(1), .failureOnResult(httpFailure))
        let events = plain.events()
        http.registry.onStateChange(events.add)
        _ = try await http.data(from: url)
        _ = try await plain.call { try await URLSession.shared.data(from: url) }
        #expect(events.all.count == 2)
        for event in events.all {
            #expect(httpFailure(try #require(event.error as? FailedResultError).result))
            #expect(event.explanation?.status == 503 && event.explanation?.errorType == nil)
        }
    }

    @Test func aTransportErrorIsNamedByItsCode() async throws {
        let dead = try LoopbackService(send: "", then: .refuse)
        let http = BreakerSession(registry: try Registry(.consecutiveFailures(1)))
        await #expect(throws: URLError.self) { try await http.data(from: dead.url) }
        #expect(
            http.registry.map { $0.stats().explanation?.errorType } == ["NSURLErrorDomain -1004"])
    }

    @Test(arguments: CallStyle.allCases)
    func aFallbackLogsEachUnrecognisedTypeOnce(style: CallStyle) async throws {
        Breaker.resetAll()
        let breaker = try makeBreaker(.consecutiveFailures(100))
        let errors: [any Error] = [
            Down(), Down(), URLError(.timedOut), DriverError(serviceCode: .http(503)),
            try rejection(), DriverError(serviceCode: nil),
        ]
        let log = try await logged {
            _ = try? await style.call(breaker, retries: 0) { throw Declined() }
            for error in errors {
                try await style.call(breaker, retries: nil, { throw error }, fallback: { _ in })
            }
        }
        #expect(
            log.map { $0.message.prefix { $0 != "," } } == [
                #"circuit "service" used its fallback for Down"#,
                #"circuit "service" used its fallback for DriverError"#,
            ])
    }

    @Test func soDoesAStreams() async throws {
        Breaker.resetAll()
        let stream = try makeBreaker().stream {
            source([Int](), then: Down())
        } fallback: { _ in
            source([1])
        }
        let log = try await logged { for try await item in stream { #expect(item == 1) } }
        #expect(log.map { $0.message.contains("used its fallback for Down") } == [true])
    }

    @Test func aListenersErrorIsLoggedApartFromTheMessage() async throws {
        let breaker = try makeBreaker()
        breaker.onStateChange { _ in throw DriverError(serviceCode: nil) }
        let last = try #require(await logged { breaker.trip() }.last)
        #expect(
            last.message == #"a listener of circuit "service" threw"# && last.error is DriverError)
    }
}
