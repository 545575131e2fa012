// Guards requests to a loopback service that fails at first, and then recovers.

import Caudao
import Foundation
import LoopbackService

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

struct ServerError: CodedError {
    let status: Int

    var serviceCode: ServiceCode? { .http(status) }
}

func fetchStock(from url: URL) async throws -> String {
    let (body, response) = try await URLSession.shared.data(from: url)
    if let status = (response as? HTTPURLResponse)?.statusCode, status >= 500 {
        throw ServerError(status: status)
    }
    return String(decoding: body, as: UTF8.self)
}

let service = try LoopbackService(status: 503)
let inventory = try Breaker("inventory", .consecutiveFailures(3), .openFor(.milliseconds(500)))
inventory.onStateChange { print("\($0.name) is \($0.to) (\($0.reason))") }

func showStock(from url: URL, through breaker: Breaker) async throws {
    let stock = try await breaker.call(timeout: .seconds(10)) {
        try await fetchStock(from: url)
    } fallback: { error in
        "unknown: \(error)"
    }
    print("in stock: \(stock)")
}

for _ in 1...4 {
    try await showStock(from: service.url, through: inventory)
}

service.answer(with: 200)
for await state in inventory.states where state == .halfOpen {
    break
}
try await showStock(from: service.url, through: inventory)
