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

    /// Whether the trouble is with the request or the device, and says nothing about the service.
    func isCallersMistake(in request: URLRequest) -> Bool {
        // On Linux, an answer that is not HTTP has this code too.
        if code == .unsupportedURL { return !["http", "https"].contains(request.url?.scheme) }
        return Self.localCodes.contains(code)
    }

    private static let localCodes: Set<Code> = [
        .badURL, .appTransportSecurityRequiresSecureConnection, .userCancelledAuthentication,
        .userAuthenticationRequired, .requestBodyStreamExhausted, .fileDoesNotExist,
        .fileIsDirectory, .noPermissionsToReadFile, .cannotCreateFile, .cannotOpenFile,
        .cannotCloseFile, .cannotWriteToFile, .cannotRemoveFile, .cannotMoveFile,
    ]
}
