internal import CaudaoUniffi

/// What a service said: an HTTP status, or a code. A breaker knows which of them are answers, which
/// are throttling and which are failures. One that it does not know is a failure.
public struct ServiceCode: Sendable, Equatable {
    private(set) var family = NO_CODE
    private(set) var code = ""
    private(set) var status = 0
    private(set) var hint: Duration?

    /// An HTTP status, with the text of the response's `Retry-After` header.
    public static func http(_ status: Int, retryAfter: String? = nil) -> Self {
        let hint = retryAfter.flatMap(httpRetryAfterNanos).map { Duration.nanoseconds($0) }
        return Self(status: status, hint: hint)
    }

    /// The number of a gRPC status.
    public static func grpc(_ code: Int) -> Self { Self(family: GRPC_CODE, code: "\(code)") }

    /// The five characters of a SQLSTATE.
    public static func sqlState(_ code: String) -> Self { Self(family: SQLSTATE_CODE, code: code) }

    /// The number of a MySQL or MariaDB error.
    public static func mySQL(_ code: Int) -> Self { Self(family: MYSQL_CODE, code: "\(code)") }

    /// A SQLite result code, primary or extended.
    public static func sqlite(_ code: Int) -> Self { Self(family: SQLITE_CODE, code: "\(code)") }

    /// A Redis error reply, or its first word.
    public static func redis(_ reply: String) -> Self { Self(family: REDIS_CODE, code: reply) }

    /// An AWS error code, and the HTTP status that decides if the code is not known.
    public static func aws(_ code: String, status: Int) -> Self {
        Self(family: AWS_CODE, code: code, status: status)
    }

    /// Whether it is the status of a healthy response, which needs no lookup.
    var isHealthy: Bool { family == NO_CODE && (100..<300).contains(status) }

    var flags: UInt32 {
        codeFlags(
            family: family, code: code, status: UInt16(clamping: status), hasRetryAfter: hint != nil
        )
    }
}

/// An error that gives its status or code, so that a breaker can tell an answer from an outage. It
/// is found among another error's causes too.
public protocol CodedError: Error {
    /// What the service said, or `nil` if it said nothing.
    var serviceCode: ServiceCode? { get }
}

/// Whether a breaker with no filters would count an error as a failure. That is false of an answer
/// such as a 404, of throttling, of a rejection, of a cancellation and of being offline.
@Sendable public func isFailure(_ error: any Error) -> Bool {
    let causes = Causes(of: error)
    guard causes.rejection == nil, !causes.isCancellation, !causes.isOffline else { return false }
    return flagsAreFailure(flags: THREW | causes.lookUp().flags)
}
