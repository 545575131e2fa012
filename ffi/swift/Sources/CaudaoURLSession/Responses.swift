import Caudao
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// A ready `failureOnResult`: true for statuses 408, 429, and 5xx except 501 and 505.
///
/// It reads a response, or the pair that one of `URLSession`'s async methods returns.
@Sendable public func httpFailure(_ result: Any) -> Bool {
    HTTPCall.response(in: result).map { HTTPCall.isFailure(status: $0.statusCode) } ?? false
}

extension HTTPURLResponse: HTTPResponse {}

extension HTTPCall {
    func received(_ response: URLResponse?) {
        guard let response = response as? HTTPURLResponse else { return }
        moved(to: response.url)
        received(headers: response)
    }
}
