import Caudao
import Foundation
import Testing

private struct Coded: CodedError {
    let serviceCode: ServiceCode?
    var cause: (any Error)?
}

private enum Wrapper: Error {
    case one(any Error)
    case many([any Error])
}

private let (success, failure, ignored) = ([1, 0, 0], [0, 1, 0], [0, 0, 1])

private func counts(of error: any Error, _ options: Breaker.Option...) throws -> [Int] {
    let breaker = try Breaker("service", options: options)
    breaker.fail(with: error)
    return breaker.counts
}

/// Statuses and codes, in errors and on permits.
@Suite struct CodeTests {
    @Test func aCodeMeansTheSameWhereverItIs() throws {
        let rows: [(ServiceCode, [Int])] = [
            (.http(404), success), (.http(503), failure), (.http(429), ignored),
            (.http(403, retryAfter: "5"), ignored), (.http(403, retryAfter: "soon"), success),
            (.http(0), failure), (.http(-404), failure), (.http(65536 + 404), failure),
            (.grpc(5), success), (.grpc(14), failure), (.grpc(8), ignored), (.grpc(99), failure),
            (.sqlState("23505"), success), (.sqlState("08006"), failure), (.sqlState(""), failure),
            (.mySQL(1062), success), (.sqlite(2067), success), (.redis("WRONGTYPE"), success),
            (.aws("SlowDown", status: 503), ignored), (.aws("NoSuchKey", status: 404), success),
            (.aws("NoSuchKey", status: 200), failure),
        ]
        for (code, expected) in rows {
            let (error, breaker) = (Coded(serviceCode: code), try makeBreaker())
            try breaker.acquire().report(code)
            #expect(breaker.counts == expected, "\(code)")
            #expect(try counts(of: error) == expected, "\(code)")
            #expect(try counts(of: Wrapper.one(error)) == expected, "\(code)")
            #expect(isFailure(error) == (expected == failure), "\(code)")
        }
    }

    @Test func aHealthyStatusIsASuccessOnAPermitButExplainsNoError() throws {
        let breaker = try makeBreaker()
        try breaker.acquire().report(.http(204))
        #expect(breaker.counts == success)
        #expect(try counts(of: Coded(serviceCode: .http(204))) == failure)
        #expect(try counts(of: Coded(serviceCode: nil)) == failure)
    }

    @Test func anAnswerHidesNeitherTheNetworkNorOtherCallsErrors() throws {
        for cause: any Error in [URLError(.timedOut), POSIXError(.ECONNREFUSED)] {
            #expect(try counts(of: Coded(serviceCode: .http(404), cause: cause)) == failure)
        }
        #expect(try counts(of: Wrapper.many([Coded(serviceCode: .http(404)), Down()])) == failure)
        #expect(try counts(of: Wrapper.one(URLError(.badURL))) == ignored)
    }

    @Test func theHintIsFoundAmongTheCausesUnlessTheOptionReplacesIt() throws {
        let error = Wrapper.one(Coded(serviceCode: .http(429, retryAfter: "20")))
        for (option, period) in [(Breaker.Option.shadow(nil), 20), (.retryAfter { _ in nil }, 10)] {
            let breaker = try makeBreaker(.countThrottling(true), option)
            breaker.fail(with: error, times: 3)
            #expect(breaker.stats().retryAfter == .seconds(period))
        }
    }

    @Test func isFailureServesAsAFilter() throws {
        #expect(try counts(of: Down(), .failureOn(isFailure)) == failure)
        for error in [try rejection(), CancellationError(), URLError(.notConnectedToInternet)] {
            #expect(!isFailure(error))
        }
    }

    @Test(arguments: CallStyle.allCases)
    func aFallbackThatGivesUpLeavesTheCallerWithTheResult(style: CallStyle) async throws {
        let breaker = try makeBreaker(.failureOnResult { _ in true })
        let result = try await style.call(breaker, retries: nil, { 503 }, fallback: { throw $0 })
        #expect(result == 503)
    }
}
