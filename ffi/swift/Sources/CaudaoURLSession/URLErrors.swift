import Caudao
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

extension URLError {
    /// The rejection, if a ``BreakerSession`` did not send the request.
    public var rejection: (any RejectedError)? {
        let cause = userInfo[NSUnderlyingErrorKey] as? any Error
        return cause as? CircuitOpenError ?? cause as? BulkheadFullError
    }

    /// A connection error, so that the handlers that an app already has catch it.
    init(rejection: any Error) {
        self.init(
            .cannotConnectToHost,
            userInfo: [NSUnderlyingErrorKey: rejection, NSLocalizedDescriptionKey: "\(rejection)"])
    }

    /// Whether the request is to blame, where the error's code alone does not tell.
    func isCallersMistake(in request: URLRequest) -> Bool {
        // On Linux, an answer that is not HTTP has this code too.
        if code == .unsupportedURL { return !["http", "https"].contains(request.url?.scheme) }
        return request.httpBodyStream?.streamStatus == .error
    }
}

#if canImport(FoundationNetworking)
    extension URLError {
        /// Where the request failed, which after a redirect is not where it began. On Linux,
        /// `failingURL` is always the first URL, and a task's delegate hears of no redirect. Only
        /// libcurl's message tells, and only of a host that it could not find or connect to.
        func lastURL(of request: URLRequest) -> URL? {
            guard let url = request.url, let first = url.host, let (host, port) = unreachableHost,
                var last = URLComponents(url: url, resolvingAgainstBaseURL: true),
                !Self.isProxy(host)
            else { return failingURL }
            if Self.isPlain(first), Self.isPlain(host) { last.host = host }
            last.port = port ?? last.port
            return last.url
        }

        private var unreachableHost: (String, port: Int?)? {
            let message = userInfo[NSLocalizedDescriptionKey] as? String ?? ""
            let words = message.split { $0 == " " }.map(String.init)
            if message.hasPrefix("Failed to connect to "), words.count > 6, words[5] == "port" {
                return (words[4], Int(words[6].prefix { $0.isNumber }))
            }
            let isUnknown = message.hasPrefix("Could not resolve host: ") && words.count > 4
            return isUnknown ? (words[4], nil) : nil
        }

        /// libcurl reads its proxies from the environment, and names one that it cannot reach.
        private static func isProxy(_ host: String) -> Bool {
            ["http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"].contains {
                ProcessInfo.processInfo.environment[$0]?.lowercased().contains(host.lowercased())
                    == true
            }
        }

        /// Whether a host has only one spelling. libcurl rewrites others, such as IPv6 addresses.
        private static func isPlain(_ host: String) -> Bool {
            let labels = host.split(separator: ".", omittingEmptySubsequences: false)
            if labels.count == 4, labels.allSatisfy({ UInt8($0).map(String.init) == String($0) }) {
                return true
            }
            return labels.last?.first?.isLetter == true
                && host.allSatisfy {
                    $0.isASCII && ($0.isLetter || $0.isNumber || "-._".contains($0))
                }
        }
    }
#else
    extension URLError {
        /// Where the request failed, which after a redirect is not where it began.
        func lastURL(of request: URLRequest) -> URL? { failingURL }
    }
#endif
