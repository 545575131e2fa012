import Caudao
import CaudaoURLSession
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Replays `tests/http/cases.json` with the real `URLSession`.
@Suite(.timeLimit(.minutes(2))) struct HTTPCaseTests {
    @Test func everyCaseHolds() async throws {
        let cases = try JSON(contentsOf: repository.appendingPathComponent("tests/http/cases.json"))
        #expect(!cases.items.isEmpty)
        for table in cases.items {
            #if canImport(FoundationNetworking)
                // Here `URLSession` itself refuses the URL.
                if table["name"].text == "scheme in capitals" { continue }
            #endif
            do {
                try await Case(table).check()
            } catch {
                Issue.record(error, "\(table["name"].text ?? "")")
            }
        }
    }
}

private struct Case {
    private let name: Comment
    private let client: JSON
    private let expected: JSON
    private let clock = ManualClock()
    private let server: LoopbackService
    private let http: BreakerSession
    private let request: URLRequest

    init(_ table: JSON) throws {
        func serve(_ script: JSON, other: String = "") throws -> LoopbackService {
            try LoopbackService(
                send: script["send"].text?.replacing("{other}", with: "http://" + other) ?? "",
                then: #require(LoopbackService.Then(rawValue: script["then"].text ?? "")))
        }
        name = Comment(rawValue: table["name"].text ?? "")
        (client, expected) = (table["client"], table["expect"])
        let other = table["other_server"].isNull ? nil : try serve(table["other_server"])
        server = try serve(table["server"], other: other?.address ?? "")
        http = BreakerSession(
            URLSession(configuration: .ephemeral),
            registry: try Registry(
                options: options(in: table) + [.consecutiveFailures(1), .clock(clock)]))
        let url = (client["url"].text ?? "http://{address}/")
            .replacing("{address}", with: server.address)
        var request = URLRequest(url: try #require(URL(string: url)))
        // On Linux, `URLSession` follows only a timeout that was assigned, and in whole seconds.
        request.timeoutInterval = client["timeout"].number?.rounded(.up) ?? 60
        self.request = request
    }

    func check() async throws {
        let task = Task { try await send() }
        if let wait = client["cancel_after"].duration {
            for await _ in server.requests { break }
            try clock.advance(by: wait)
            task.cancel()
        }
        switch await task.result {
        case .success((let body, let response)):
            #expect(expected["error"].isNull, name)
            #expect((response as? HTTPURLResponse)?.statusCode == expected["status"].count, name)
            #expect(body.map { String(decoding: $0, as: UTF8.self) } == expected["body"].text, name)
        case .failure(let error):
            let error = try #require(error as? URLError, name)
            #expect(!expected["error"].isNull, name)
            #expect((error.code == .cancelled) == (expected["error"].text == "cancelled"), name)
        }
        try await checkBreaker()
    }

    private func send() async throws -> (Data?, URLResponse) {
        guard client["read"].isNull || client["read"].text == "all" else {
            return try await http.perform(request) { _ in (nil, try await headers(of: request)) }
        }
        let (body, response) = try await http.data(for: request)
        return (body, response)
    }

    private func checkBreaker() async throws {
        let origin = "http://\(server.address)"
        let counts = ["success": [1, 0, 0], "failure": [0, 1, 0], "ignored": [0, 0, 1]]
        if http.registry.count == 0, expected["outcome"].text == "ignored" { return }
        #expect(http.registry.names == [origin], name)
        let breaker = try http.registry.get(origin)
        #expect(breaker.counts == counts[expected["outcome"].text ?? ""], name)
        #expect(breaker.stats().retryAfter == expected["open_for"].duration, name)
        guard breaker.state == .open else { return }
        await #expect(name) {
            try await http.data(for: request)
        } throws: { error in
            (error as? URLError)?.rejection?.breakerName == origin && isRejection(error)
                && !"\(error) \(error.localizedDescription)".contains("hunter2")
        }
    }
}

/// Returns at the headers and leaves the body, as `bytes(for:)` can. Linux lacks that method.
private func headers(of request: URLRequest) async throws -> URLResponse {
    final class Reader: NSObject, URLSessionDataDelegate {
        let (responses, arrivals) = AsyncStream<URLResponse>.makeStream()

        func urlSession(_: URLSession, dataTask: URLSessionDataTask, didReceive _: Data) {
            if let response = dataTask.response { arrivals.yield(response) }
        }
    }
    let reader = Reader()
    let task = URLSession(configuration: .ephemeral, delegate: reader, delegateQueue: nil)
        .dataTask(with: request)
    task.resume()
    defer { task.cancel() }
    return try #require(await reader.responses.first { _ in true })
}
