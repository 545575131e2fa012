import Caudao
import CaudaoURLSession
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private func sync() async throws {}

/// Runs the samples in `docs/swift-http.md`.
@Suite(.timeLimit(.minutes(2))) struct HTTPManualTests {
    private let url: URL

    init() throws {
        url = try LoopbackService(status: 503).url
    }

    @Test func everySampleIsInThisFile() throws {
        try expectSamples(of: "docs/swift-http.md")
    }

    @Test func requests() async throws {
        let http = BreakerSession()

        do {
            let (data, _) = try await http.data(from: url)
            print("\(data.count) bytes")
        } catch let error as URLError {
            print(error.rejection == nil ? "failed" : "not tried")
        }
        #expect(http.registry.map(\.counts) == [[0, 1, 0]])
    }

    @Test func keysAndUploads() async throws {
        let http = BreakerSession(
            URLSession(configuration: .ephemeral),
            registry: try Registry(.consecutiveFailures(3), .openFor(.seconds(10))),
            key: { request in request.value(forHTTPHeaderField: "Tenant") ?? "default" }
        )
        let body = Data()
        var request = URLRequest(url: url)
        request.httpMethod = "POST"
        request.setValue("acme", forHTTPHeaderField: "Tenant")
        let (_, response) = try await http.perform(request) { delegate in
            try await http.session.upload(for: request, from: body, delegate: delegate)
        }
        #expect(httpFailure(response) && http.registry.names == ["acme"])
    }

    @Test func oneBreaker() async throws {
        let inventory = try Breaker("inventory", .failureOnResult(httpFailure))
        let (_, response) = try await inventory.call(retries: 2) {
            try await URLSession.shared.data(from: url)
        }
        #expect(httpFailure(response) && inventory.counts == [0, 3, 0])
    }

    @Test func registry() async throws {
        let tenants = try Registry(maxSize: 1000, .failureRate(0.5))
        tenants.onStateChange { event in print("\(event.name) is \(event.to)") }

        try await tenants.get("acme").call { try await sync() }
        let troubled = tenants.filter { $0.state != .closed }.map(\.name)
        #expect(troubled.isEmpty && tenants.map(\.counts) == [[1, 0, 0]])
    }
}
