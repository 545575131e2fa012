import Caudao
import Foundation
import Testing

private func charge(cents: Int) async throws -> String { "receipt for \(cents)" }
private func price(of item: String) async throws -> Int { throw Down() }
private func ask(_ provider: String) async throws -> String {
    if provider == "main" { throw Down() }
    return provider
}
private func ticks() -> AsyncThrowingStream<Int, any Error> { source([1, 2]) }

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
    @Test func everySampleIsInThisFile() throws {
        try expectSamples(of: "docs/swift.md")
    }

    @Test func calling() async throws {
        let payments = try Breaker("payments")

        do {
            let receipt = try await payments.call { try await charge(cents: 100) }
            print(receipt)
        } catch let rejection as RejectedError {
            print("not tried: \(rejection)")
        }
        #expect(payments.counts == [1, 0, 0])
    }

    @Test func options() throws {
        let search = try Breaker(
            "search",
            .failureRate(0.5),
            .openFor(.seconds(30)),
            .successOn(Declined.self),
            .ignoreOn { $0 is DecodingError }
        )
        try search.reconfigure(.slowCall(.seconds(2)), .cancelCountsAfter(nil))
        search.fail(with: Declined())
        #expect(search.stats().windowCalls == 1)
    }

    @Test func codes() throws {
        struct APIError: CodedError {
            let status: Int
            var serviceCode: ServiceCode? { .http(status) }
        }

        let users = try Breaker("users")
        _ = try? users.call { throw APIError(status: 404) }
        try users.acquire().report(.sqlState("23505"))
        #expect(users.stats().successes == 2)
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

    @Test func overload() async throws {
        let providers = try Registry(.maxConcurrent(.auto))

        let answer = try await providers.failover(["main", "spare"], timeout: .seconds(30)) { key in
            try await ask(key)
        }
        let again = try await providers.get("spare").call(deadline: .seconds(30), retries: 3) {
            try await ask("spare")
        }
        #expect(answer == "spare" && again == "spare")
    }

    @Test func streamsAndPermits() async throws {
        let prices = try Breaker("prices")
        for try await tick in prices.stream({ ticks() }) {
            print(tick)
        }

        let permit = try prices.acquire()
        permit.failure(retryAfter: .seconds(5))
        #expect(prices.counts == [1, 1, 0])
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

    @Test func testing() throws {
        let clock = ManualClock()
        let breaker = try Breaker("db", .clock(clock))
        breaker.trip()
        try clock.advance(by: .seconds(3))
        #expect(breaker.state == .halfOpen)
    }
}
