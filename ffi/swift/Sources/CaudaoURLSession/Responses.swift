import Caudao
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// A ready `failureOnResult`: true of a failing response, and of a throttled one, which a breaker
/// then retries but does not count. A predicate of your own may call it too.
///
/// It reads a response, or the pair that one of `URLSession`'s async methods returns.
@Sendable public func httpFailure(_ result: Any) -> Bool {
    HTTPCall.isTrouble(result)
}

/// Whether a response's status means that the service is in trouble: 408, and 5xx except 501 and
/// 505. It is false of throttling.
public func isFailure(_ response: URLResponse) -> Bool {
    (response as? HTTPURLResponse)?.isFailure ?? false
}

extension HTTPURLResponse: HTTPResponse {}

extension HTTPCall {
    func received(_ response: URLResponse?) {
        guard let response = response as? HTTPURLResponse else { return }
        moved(to: response.url)
        received(headers: response)
    }
}
