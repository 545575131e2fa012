import Caudao
import CaudaoURLSession
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private func response(_ head: String) throws -> LoopbackService {
    let text = "HTTP/1.1 \(head)\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
    return try LoopbackService(send: text, then: .close)
}

private final class Authenticator: NSObject, URLSessionTaskDelegate {
    let challenges = Record<String?>()

    func urlSession(
        _: URLSession, task: URLSessionTask, willPerformHTTPRedirection _: HTTPURLResponse,
        newRequest: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }

    func urlSession(
        _: URLSession, task: URLSessionTask, didReceive challenge: URLAuthenticationChallenge,
        completionHandler: @escaping @Sendable (URLSession.AuthChallengeDisposition, URLCredential?)
            -> Void
    ) {
        challenges.add(challenge.protectionSpace.realm)
        completionHandler(.cancelAuthenticationChallenge, nil)
    }
}

/// What the shared table cannot express.
@Suite(.timeLimit(.minutes(2))) struct BreakerSessionTests {
    @Test func goodHeadersPassAProbeAndALongDownloadMayBeCancelled() async throws {
        let service = try LoopbackService(
            send: "HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n"
                + repeatElement("x", count: 2000),
            then: .hang)
        let clock = ManualClock()
        let http = BreakerSession(registry: try Registry(.clock(clock)), key: { _ in "video" })
        let breaker = try http.registry.get("video")
        breaker.trip()
        try clock.advance(by: .seconds(3))

        let download = Task { try await http.data(from: service.url) }
        for await state in breaker.states where state == .closed { break }
        try clock.advance(by: .seconds(60))
        await download.cancelAndWait()
        #expect(breaker.counts == [0, 0, 1])
    }

    @Test func aRedirectToADeadOriginIsNotTheFirstOnesFailure() async throws {
        let dead = try LoopbackService(send: "", then: .refuse)
        let moved = try response("302 Found\r\nLocation: \(dead.url)")
        let port = try #require(dead.url.port)
        for (url, counts) in [
            ("\(moved.url)", [1, 0, 0]), ("http://LocalHost:\(port)/", [0, 1, 0]),
        ] {
            let (http, url) = (BreakerSession(), try #require(URL(string: url)))
            await #expect(throws: URLError.self) { try await http.data(from: url) }
            #expect(http.registry.map(\.counts) == [counts], "\(url)")
        }
    }

    #if canImport(FoundationNetworking)
        @Test func libcurlsMessageSaysWhereARequestFailed() async throws {
            let request = URLRequest(url: try #require(URL(string: "https://first.invalid/")))
            for (message, counts) in [
                ("Could not resolve host: second.invalid", [1, 0, 0]),
                ("Failed to connect to second.invalid port 443: Connection refused", [1, 0, 0]),
                ("Failed to connect to first.invalid port 443 after 0 ms", [0, 1, 0]),
                ("Could not resolve host: first.invalid", [0, 1, 0]),
                ("Could not resolve proxy: second.invalid", [0, 1, 0]),
                ("Could not resolve host: first.invalid.", [0, 1, 0]),
                ("Failed to connect to ", [0, 1, 0]),
            ] {
                let http = BreakerSession()
                let error = URLError(
                    .cannotFindHost, userInfo: [NSLocalizedDescriptionKey: message])
                _ = try? await http.perform(request) { _ -> ((), URLResponse) in throw error }
                #expect(http.registry.map(\.counts) == [counts], "\(message)")
            }
        }
    #endif

    @Test func anUploadWhoseSourceFailsIsIgnored() async throws {
        let (url, http) = (try LoopbackService(status: nil).url, BreakerSession())
        var request = URLRequest(url: url)
        request.httpMethod = "POST"
        await #expect(throws: (any Error).self) {
            try await http.perform(request) {
                try await http.session.upload(
                    for: request, fromFile: URL(fileURLWithPath: "/no/such/file"), delegate: $0)
            }
        }
        // A folder opens, and then cannot be read.
        request.httpBodyStream = InputStream(fileAtPath: repository.path)
        await #expect(throws: URLError.self) { try await http.data(for: request) }
        #expect(http.registry.map(\.counts) == [[0, 0, 2]])
    }

    @Test func theRegistrysPredicateAddsToTheStatusesAndIsAskedOnce() async throws {
        let asked = Record<Int>()
        let service = try LoopbackService(status: 200)
        let option = Breaker.Option.failureOnResult(of: HTTPURLResponse.self) {
            asked.add($0.statusCode)
            return [404, 429].contains($0.statusCode)
        }
        let http = BreakerSession(registry: try Registry(option))
        for status in [200, 404, 429, 503] {
            service.answer(with: status)
            _ = try await http.data(from: service.url)
        }
        #expect(http.registry.map(\.counts) == [[1, 3, 0]] && asked.all == [200, 404, 429])
    }

    @Test func onlyHTTPFailureKnowsThrottling() throws {
        struct Page { let response: URLResponse }
        let throttled = try #require(
            HTTPURLResponse(
                url: repository, statusCode: 429, httpVersion: nil, headerFields: [:]))
        #expect(httpFailure(throttled) && !isFailure(throttled))
        let rows: [(Breaker.Option, Any, [Int])] = [
            (
                .failureOnResult(of: HTTPURLResponse.self) { $0.statusCode == 429 }, throttled,
                [0, 2, 0]
            ),
            (.failureOnResult(httpFailure), throttled, [0, 0, 2]),
            (
                .failureOnResult(of: Page.self) { httpFailure($0.response) },
                Page(response: throttled), [0, 0, 2]
            ),
            (.failureOnResult { !httpFailure($0) }, throttled, [1, 0, 0]),
        ]
        for (option, result, counts) in rows {
            let breaker = try makeBreaker(option)
            _ = try breaker.call(retries: 1, retryDelay: .zero) { result }
            #expect(breaker.counts == counts)
        }
    }

    /// The error is made here, since on Linux the session's own names the first URL.
    @Test func anErrorThatNamesAnotherOriginIsNotTheFirstOnesFailure() async throws {
        let request = URLRequest(url: try #require(URL(string: "https://first.invalid/")))
        let http = BreakerSession()
        for failing in ["https://second.invalid/", "https://first.invalid/moved"] {
            let info = [NSURLErrorFailingURLErrorKey: try #require(URL(string: failing))]
            _ = try? await http.perform(request) { _ -> (Data, URLResponse) in
                throw URLError(.cannotConnectToHost, userInfo: info)
            }
        }
        #expect(http.registry.map(\.counts) == [[1, 1, 0]])
    }

    @Test func theSessionsDelegateStillDecides() async throws {
        let authenticator = Authenticator()
        let http = BreakerSession(
            URLSession(configuration: .ephemeral, delegate: authenticator, delegateQueue: nil))
        let moved = try response("302 Found\r\nLocation: \(LoopbackService(status: 200).url)")
        #expect(try await (http.data(from: moved.url).1 as? HTTPURLResponse)?.statusCode == 302)

        let locked = try response("401 No\r\nWWW-Authenticate: Basic realm=\"shop\"")
        _ = try? await http.data(from: locked.url)
        #expect(authenticator.challenges.all == ["shop"])
        #expect(http.registry.allSatisfy { $0.stats().failures == 0 })
    }

    @Test func beingOfflineAndTheCallersMistakesAreIgnored() async throws {
        let request = URLRequest(url: try LoopbackService(send: "", then: .refuse).url)
        let http = BreakerSession(isOffline: { ($0 as? URLError)?.code == .cannotConnectToHost })
        _ = try? await http.data(for: request)
        for code in [URLError.Code.notConnectedToInternet, .fileDoesNotExist] {
            _ = try? await http.perform(request) { _ -> (Data, URLResponse) in throw URLError(code)
            }
        }
        #expect(http.registry.map(\.counts) == [[0, 0, 3]])
    }

    @Test func failureOnCanPickAMistakeButNotBeingOffline() async throws {
        let request = URLRequest(url: try #require(URL(string: "https://first.invalid/")))
        let http = BreakerSession(
            registry: try Registry(.failureOn(URLError.self)),
            isOffline: { ($0 as? URLError)?.code == .cannotFindHost })
        for code in [URLError.Code.fileDoesNotExist, .cannotFindHost] {
            _ = try? await http.perform(request) { _ -> ((), URLResponse) in throw URLError(code) }
        }
        #expect(http.registry.map(\.counts) == [[0, 1, 1]])
    }

    @Test func aSchemeThatTheSessionRefusesIsTheCallersMistake() async throws {
        let http = BreakerSession()
        let url = try #require(URL(string: "HTTP://\(LoopbackService(status: 200).address)/"))
        _ = try? await http.data(from: url)
        #expect(http.registry.map { $0.stats().failures } == [0])
    }

    @Test func httpFailureClassifiesResponsesInAPlainCall() async throws {
        let service = try LoopbackService(status: 503)
        let breaker = try makeBreaker(.failureOnResult(httpFailure))
        _ = try await breaker.call { try await URLSession.shared.data(from: service.url) }
        _ = try await breaker.call { try await URLSession.shared.data(from: service.url).1 }
        service.answer(with: 404)
        _ = try await breaker.call { try await URLSession.shared.data(from: service.url) }
        _ = try breaker.call { (503, 503) }
        #expect(breaker.counts == [2, 2, 0])
    }

    @Test func aResponseThatIsAFailureGivesItsHint() throws {
        let url = try #require(URL(string: "http://localhost/"))
        for (header, period) in [("30", 30), ("soon", 10), (nil, 10)] {
            let response = try #require(
                HTTPURLResponse(
                    url: url, statusCode: 503, httpVersion: nil,
                    headerFields: header.map { ["Retry-After": $0] }))
            for result: Any in [response, (Data(), response as URLResponse)] {
                let breaker = try makeBreaker(.failureOnResult(httpFailure))
                for _ in 1...3 { _ = try breaker.call { result } }
                #expect(breaker.stats().retryAfter == .seconds(period))
            }
        }
    }

    @Test func uploadsAndDownloadsAreGuarded() async throws {
        let service = try LoopbackService(status: 503)
        let http = BreakerSession()
        var request = URLRequest(url: service.url)
        let (file, _) = try await http.perform(request) {
            try await http.session.download(for: request, delegate: $0)
        }
        try FileManager.default.removeItem(at: file)
        service.answer(with: 201)
        request.httpMethod = "POST"
        _ = try await http.perform(request) {
            try await http.session.upload(for: request, from: Data(), delegate: $0)
        }
        #expect(http.registry.map(\.counts) == [[1, 1, 0]])
    }

    @Test func aFullBulkheadIsARejectionToo() async throws {
        let http = BreakerSession(registry: try Registry(.maxConcurrent(1)), key: { _ in "one" })
        let permit = try http.registry.get("one").acquire()
        await #expect {
            try await http.data(from: LoopbackService(status: 200).url)
        } throws: {
            ($0 as? URLError)?.rejection is BulkheadFullError
        }
        permit.success()
    }
}
