internal import CaudaoNative
internal import CaudaoUniffi
import Foundation

/// Stands for `HTTPURLResponse`, which on Linux this module cannot name without linking libcurl.
package protocol HTTPResponse: AnyObject, Sendable {
    var statusCode: Int { get }
    func value(forHTTPHeaderField field: String) -> String?
}

extension HTTPResponse {
    /// Only a response that is not healthy has its headers read.
    var code: ServiceCode {
        let status = ServiceCode.http(statusCode)
        if status.isHealthy { return status }
        return .http(statusCode, retryAfter: value(forHTTPHeaderField: "Retry-After"))
    }

    /// None unless it is failing or throttled.
    var trouble: Facts? {
        let code = code
        let flags = code.isHealthy ? 0 : code.flags & (FOUND_FAILURE | FOUND_THROTTLED)
        return flags == 0 ? nil : Facts(flags: flags, hint: code.hint)
    }

    package var isFailure: Bool { trouble.map { flagsAreFailure(flags: $0.flags) } ?? false }
}

/// An admitted HTTP request, whichever client sends it. Only its first verdict counts.
package struct HTTPCall: Sendable {
    private let permit: Breaker.Permit
    private let url: URL?
    /// A response can arrive twice: from the task as it runs, and as its result.
    private let lastResponse = Locked<(any HTTPResponse)?>(nil)

    /// `scheme://host:port`; none if no request could be sent there.
    package static func origin(of url: URL?) -> String? {
        guard let url, let scheme = url.scheme, let host = url.host else { return nil }
        let port = url.port.flatMap(UInt16.init(exactly:))
        guard port != nil || url.port == nil else { return nil }
        return httpOrigin(scheme: scheme, host: host, port: port)
    }

    /// Whether a result is a failing or a throttled response. It leaves word of which, for the
    /// breaker whose predicate may be asking.
    package static func isTrouble(_ result: Any) -> Bool {
        guard let trouble = response(in: result)?.trouble else { return false }
        let found = caudao_thread_found()
        found.pointee.flags |= trouble.flags
        found.pointee.hint = trouble.hint?.nanoseconds ?? found.pointee.hint
        return true
    }

    /// Reads a response, or the pair that one of `URLSession`'s async methods returns.
    static func response(in result: Any) -> (any HTTPResponse)? {
        ((result as? (Any, Any))?.1 ?? result) as? any HTTPResponse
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
        // Under the lock, so that the call cannot end while another thread judges its response.
        lastResponse.with { last in
            if last !== response, permit.isUnreported { judge(response) }
            last = response
        }
    }

    private func judge(_ response: some HTTPResponse) {
        var facts = response.trouble ?? Facts(flags: 0)
        if facts.flags != FOUND_FAILURE, permit.breaker.classifiesResults.isSet {
            let added = permit.breaker.facts(ofResult: response)
            facts = Facts(flags: facts.flags | added.flags, hint: facts.hint ?? added.hint)
        }
        if facts.flags == 0 { return permit.answered() }
        facts.error = FailedResultError(result: response)
        permit.finish(facts)
    }

    package func ended() {
        permit.success()
    }

    package func threw(_ error: any Error, isCallersMistake: Bool, isOffline: Bool) {
        // Found before the filters, since `successOn` must not make a mistake count.
        let mistake = isCallersMistake ? CALLERS_MISTAKE : Causes(of: error).lookUp().flags
        let known = mistake & CALLERS_MISTAKE | (isOffline ? INTERRUPTED : 0)
        permit.finish(permit.facts(of: error, known: known))
    }
}
