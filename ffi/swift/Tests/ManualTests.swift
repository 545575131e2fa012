import Caudao
import CaudaoURLSession
import Foundation
import LoopbackService
import Testing

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private func price(of item: String) async throws -> Int { throw Down() }
private func requestPrice(_ done: (Int) -> Void) { done(503) }
private func ticks() -> AsyncThrowingStream<Int, any Error> { source([1, 2]) }
private func sync() async throws {}
private func ask(_ provider: String) async throws -> String {
    if provider == "main" { throw Down() }
    return provider
}

private final class Checkout: Sendable {
    let payments: Breaker

    init() throws {
        payments = try Breaker("payments")
        payments.onStateChange(for: self) { checkout, event in checkout.show(event.to) }
    }

    let shown = Record<Breaker.State>()

    func show(_ state: Breaker.State) { shown.add(state) }
}

/// Runs the samples in `docs/swift.md`.
@Suite(.timeLimit(.minutes(2))) struct ManualTests {
    private let printed = Record<String>()

    private func print(_ line: String) { printed.add(line) }

    private func manual() throws -> String {
        try String(contentsOf: repository.appendingPathComponent("docs/swift.md"), encoding: .utf8)
    }

    @Test func everySampleIsInThisFile() throws {
        func words(_ text: String) -> String {
            text.split(separator: "\n").filter { !$0.hasPrefix("import ") }
                .flatMap { $0.split(whereSeparator: \.isWhitespace) }.joined()
        }
        let code = words(try String(contentsOfFile: #filePath, encoding: .utf8))
        let samples = try manual().components(separatedBy: "```swift\n").dropFirst()
        #expect(!samples.isEmpty)
        for sample in samples.map({ $0.components(separatedBy: "```")[0] }) {
            let isRun = code.contains(words(sample))
            #expect(isRun, "\(sample)")
        }
    }

    @Test func firstExample() async throws {
        let inventory = try Breaker("inventory", .failureOnResult(httpFailure))

        func showStock(at url: URL) async {
            do {
                let (body, response) = try await inventory.call {
                    try await URLSession.shared.data(from: url)
                }
                print(isFailure(response) ? "the service failed" : "got \(body.count) bytes")
            } catch let rejection as CircuitOpenError {
                print("not tried: \(rejection)")
            } catch {
                print("no answer: \(error.localizedDescription)")
            }
        }
        let (service, clock) = (try LoopbackService(status: 503), ManualClock())
        try inventory.reconfigure(.clock(clock))
        for _ in 1...5 {
            try clock.advance(by: .milliseconds(10))
            await showStock(at: service.url)
        }
        #expect(printed.take() == Array(repeating: "the service failed", count: 5))
        await showStock(at: service.url)
        let line = try #require(printed.take().first)
        let isInManual = try manual().contains("```text\n\(line)\n```")
        #expect(isInManual, "\(line)")

        service.answer(with: 200)
        try clock.advance(by: .seconds(3))
        await showStock(at: service.url)
        #expect(printed.all == ["got 2 bytes"] && inventory.state == .closed)
    }

    @Test func attempts() async throws {
        let prices = try Breaker("prices")
        let cents = try await prices.call(timeout: .seconds(1), retries: 2) {
            try await price(of: "tea")
        } fallback: { error in
            250
        }
        #expect(cents == 250 && prices.counts == [0, 3, 0])
    }

    @Test func options() throws {
        let search = try Breaker("search", .failureRate(0.5), .successOn(Declined.self))
        try search.reconfigure(.openFor(.seconds(30)), .ignoreOn { $0 is DecodingError })
        #expect(search.options["openFor"] as? Duration == .seconds(30))
        search.fail(with: Declined())
        #expect(search.counts == [1, 0, 0])
    }

    @Test func optionsFromText() throws {
        let environment = ["SEARCH_OPEN_FOR": "30s", "SEARCH_MAX_CONCURRENT": "auto"]
        let settings = try parseOptions(environment, prefix: "SEARCH_")
        let search = try Breaker("search", options: [.openFor(.seconds(5))] + settings)
        #expect(search.options["openFor"] as? Duration == .seconds(30))
    }

    @Test func codes() throws {
        struct APIError: CodedError {
            let status: Int
            var serviceCode: ServiceCode? { .http(status) }
        }

        let users = try Breaker("users")
        #expect(throws: APIError.self) { try users.call { throw APIError(status: 404) } }
        #expect(users.stats().successes == 1)
    }

    @Test func requests() async throws {
        let http = BreakerSession(.shared, registry: try Registry(.openFor(.seconds(10))))

        func show(_ url: URL) async throws {
            do {
                let (body, _) = try await http.data(from: url)
                print("got \(body.count) bytes")
            } catch let error as URLError where error.rejection != nil {
                print("not tried")
            }
        }
        let url = try LoopbackService(status: 503).url
        for _ in 1...6 { try await show(url) }
        #expect(printed.all == Array(repeating: "got 2 bytes", count: 5) + ["not tried"])
    }

    @Test func uploads() async throws {
        let http = BreakerSession(key: { $0.value(forHTTPHeaderField: "Tenant") ?? "default" })
        let body = Data()
        var request = URLRequest(url: try LoopbackService(status: 503).url)
        request.httpMethod = "POST"
        request.setValue("acme", forHTTPHeaderField: "Tenant")
        let (_, response) = try await http.perform(request) { delegate in
            try await http.session.upload(for: request, from: body, delegate: delegate)
        }
        #expect(httpFailure(response) && http.registry.names == ["acme"])
        #expect(http.registry.map(\.counts) == [[0, 1, 0]])
    }

    @Test func streamsAndPermits() async throws {
        let prices = try Breaker("prices")
        for try await tick in prices.stream({ ticks() }) {
            print("\(tick)")
        }

        let permit = try prices.acquire()
        requestPrice { status in permit.report(.http(status)) }
        #expect(printed.all == ["1", "2"] && prices.counts == [1, 1, 0])
    }

    @Test func registry() async throws {
        let tenants = try Registry(
            .consecutiveFailures(3), overrides: ["trial": [.maxConcurrent(2)]])
        try await tenants.get("acme").call { try await sync() }
        let troubled = tenants.filter { $0.state != .closed }.map(\.name)
        #expect(troubled.isEmpty && tenants.map(\.counts) == [[1, 0, 0]])
        #expect(try tenants.get("trial").stats().limit == 2)
    }

    @Test func failover() async throws {
        let providers = Registry()
        let answer = try await providers.failover(["main", "spare"], timeout: .seconds(30)) { key in
            try await ask(key)
        }
        #expect(answer == "spare")
    }

    @MainActor @Test func watching() async throws {
        let checkout = try Checkout()
        let payments = checkout.payments
        var isAvailable = true
        let banner = Task {
            for await state in payments.states {
                isAvailable = state != .open && state != .forcedOpen
            }
        }
        payments.forceOpen()
        while isAvailable { try await Task.sleep(nanoseconds: 1_000_000) }
        banner.cancel()
        #expect(checkout.shown.all == [.forcedOpen])
    }

    @Test func logsAndHealth() throws {
        defer { silenceLog() }
        let breaker = try Breaker("db")
        Breaker.logHandler = { entry in print("\(entry.message) \(entry.fields)") }
        breaker.trip()
        #expect(printed.all.map { $0.hasPrefix(#"circuit "db" opened"#) } == [true])

        let json = try JSONEncoder().encode(health())
        #expect(String(decoding: json, as: UTF8.self).contains(#""name":"\#(breaker.name)""#))
    }

    @Test func testing() throws {
        let clock = ManualClock()
        let breaker = try Breaker("db", .clock(clock))
        breaker.trip()
        #expect(throws: CircuitOpenError.self) { try breaker.call {} }

        try clock.advance(by: .seconds(3))
        #expect(breaker.state == .halfOpen)
    }
}
