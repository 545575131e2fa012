import Caudao
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Sends requests through a `URLSession`, with one breaker for each origin.
///
/// Transport errors are failures, and so are statuses 408 and 5xx except 501 and 505. A 429, or a
/// 403 with `Retry-After`, is throttling. The caller still gets the response. A request that is
/// rejected throws a `URLError` with the code `cannotConnectToHost`, whose `rejection` says why. It
/// never retries.
public struct BreakerSession: Sendable {
    /// The session that sends the requests.
    public let session: URLSession
    /// The breakers.
    public let registry: Registry

    private let key: (@Sendable (URLRequest) -> String)?
    private let isOffline: @Sendable (any Error) -> Bool

    /// Guards `session`.
    ///
    /// - Parameters:
    ///   - session: Its configuration and its delegate apply as before.
    ///   - registry: Where the breakers are kept, and what gives them their options.
    ///   - key: Names a request's breaker, in place of `scheme://host:port`.
    ///   - isOffline: Picks out more errors that mean that the device is offline, to be ignored.
    public init(
        _ session: URLSession = .shared,
        registry: Registry = Registry(),
        key: (@Sendable (URLRequest) -> String)? = nil,
        isOffline: @escaping @Sendable (any Error) -> Bool = { _ in false }
    ) {
        self.session = session
        self.registry = registry
        self.key = key
        self.isOffline = isOffline
    }

    /// Like `URLSession`'s `data(from:)`.
    public func data(from url: URL) async throws -> (Data, URLResponse) {
        try await perform(URLRequest(url: url)) { try await session.data(from: url, delegate: $0) }
    }

    /// Like `URLSession`'s `data(for:)`.
    public func data(for request: URLRequest) async throws -> (Data, URLResponse) {
        try await perform(request) { try await session.data(for: request, delegate: $0) }
    }

    /// Guards any other way to send `request`, such as `upload`, `download` or `bytes`.
    ///
    /// `send` should hand the delegate that it is given to the session, so that the breaker hears
    /// of headers and redirects as they come. The call is over when `send` returns.
    public func perform<Body>(
        _ request: URLRequest,
        _ send: ((any URLSessionTaskDelegate)?) async throws -> (Body, URLResponse)
    ) async throws -> (Body, URLResponse) {
        guard let origin = HTTPCall.origin(of: request.url) else { return try await send(nil) }
        let call = try admit(request, through: registry.get(key?(request) ?? origin))
        do {
            let (body, response) = try await send(TaskWatcher(call))
            call.received(response)
            call.ended()
            return (body, response)
        } catch {
            let urlError = error as? URLError
            call.moved(to: urlError?.lastURL(of: request))
            let isMistake = urlError?.isCallersMistake(in: request) == true
            call.threw(error, isCallersMistake: isMistake, isOffline: isOffline(error))
            throw error
        }
    }

    private func admit(_ request: URLRequest, through breaker: Breaker) throws -> HTTPCall {
        do {
            return try HTTPCall(to: request.url, through: breaker)
        } catch {
            throw URLError(rejection: error)
        }
    }
}
