internal import CaudaoUniffi
import Foundation

/// Stands for `HTTPURLResponse`, which on Linux this module cannot name without linking libcurl.
package protocol HTTPResponse {
    var statusCode: Int { get }
    func value(forHTTPHeaderField field: String) -> String?
}

/// An admitted HTTP request, whichever client sends it. Only its first verdict counts.
package struct HTTPCall: Sendable {
    private static let failureStatuses = Set(httpFailureStatuses().map(Int.init))

    private let permit: Breaker.Permit
    private let url: URL?

    /// `scheme://host:port`; none if no request could be sent there.
    package static func origin(of url: URL?) -> String? {
        guard let url, let scheme = url.scheme, let host = url.host else { return nil }
        let port = url.port.flatMap(UInt16.init(exactly:))
        guard port != nil || url.port == nil else { return nil }
        return httpOrigin(scheme: scheme, host: host, port: port)
    }

    package static func isFailure(status: Int) -> Bool { failureStatuses.contains(status) }

    /// Reads a response, or the pair that one of `URLSession`'s async methods returns.
    package static func response(in result: Any) -> (any HTTPResponse)? {
        ((result as? (Any, Any))?.1 ?? result) as? any HTTPResponse
    }

    static func hint(in result: Any) -> Duration? {
        let header = response(in: result)?.value(forHTTPHeaderField: "Retry-After")
        return header.flatMap(httpRetryAfterNanos).map { .nanoseconds($0) }
    }

    package init(to url: URL?, through breaker: Breaker) throws {
        self.url = url
        permit = try breaker.acquire()
    }

    /// A service that sends the caller to another has answered, whatever the other does.
    package func moved(to other: URL?) {
        guard let other, other != url, Self.origin(of: other) != Self.origin(of: url) else {
            return
        }
        permit.success()
    }

    package func received(headers response: some HTTPResponse) {
        guard Self.isFailure(status: response.statusCode) else { return permit.answered() }
        permit.failure(retryAfter: Self.hint(in: response))
    }

    package func ended() {
        permit.success()
    }

    package func threw(_ error: any Error, isCallersMistake: Bool, isOffline: Bool) {
        let known = (isCallersMistake ? CALLERS_MISTAKE : 0) | (isOffline ? INTERRUPTED : 0)
        permit.threw(error, known: known)
    }
}
