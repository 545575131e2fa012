internal import CaudaoUniffi
import Foundation

/// What an error, and the errors that it wraps, say before any filter is asked.
struct Causes {
    private static let offlineCodes = [
        NSURLErrorNotConnectedToInternet, NSURLErrorDataNotAllowed,
        NSURLErrorInternationalRoamingOff, NSURLErrorCallIsActive,
    ]

    /// The first rejection, if every chain of causes ends in one.
    private(set) var rejection: Rejection?
    private(set) var isCancellation = false
    private(set) var isOffline = false
    /// The errors that are this call's own.
    private var own: [(error: any Error, bridged: NSError?)] = []

    init(of error: any Error) {
        // An array lists other calls' errors, so a cancellation or a code in it is not this call's.
        var errors = [(error: error, isListed: false)]
        var (next, isOnlyRejections) = (0, true)
        while next < min(errors.count, Int(MOST_CAUSES)) {
            let (error, isListed) = errors[next]
            next += 1
            if let found = Self.rejection(error) {
                rejection = rejection ?? found
                continue
            }
            let bridged = Self.bridged(error)
            if !isListed { note(error, bridged) }
            let underlying = bridged?.userInfo[NSUnderlyingErrorKey] as? any Error
            let inside = underlying.map { [($0, isListed)] } ?? Self.errors(in: error, isListed)
            if inside.isEmpty { isOnlyRejections = false }
            errors += inside
        }
        if !isOnlyRejections || next < errors.count { rejection = nil }
    }

    /// The first status or code that they give.
    var code: ServiceCode? {
        own.lazy.compactMap { ($0.error as? any CodedError)?.serviceCode }.first
    }

    /// Foundation's errors share a few types, so only the domain and the code tell them apart.
    static func typeName(of error: any Error) -> String {
        let kind = type(of: error)
        guard let bridged = bridged(error), kind is NSError.Type || bridged.domain.hasPrefix("NS")
        else { return "\(kind)" }
        return "\(bridged.domain) \(bridged.code)"
    }

    /// What the core's tables say of them all, and the first hint.
    func lookUp() -> Facts {
        var facts = Facts(flags: 0)
        for (error, bridged) in own {
            let code = (error as? any CodedError)?.serviceCode
            var flags = code?.flags ?? 0
            if flags == 0, let bridged {
                flags = nsErrorFlags(domain: bridged.domain, code: Int32(clamping: bridged.code))
            }
            facts.flags |= flags
            facts.hint = facts.hint ?? code?.hint
        }
        return facts
    }

    private mutating func note(_ error: any Error, _ bridged: NSError?) {
        own.append((error, bridged))
        if type(of: error) == CancellationError.self { isCancellation = true }
        guard let bridged else { return }
        switch (bridged.domain, bridged.code) {
        case (NSURLErrorDomain, NSURLErrorCancelled), (NSCocoaErrorDomain, NSUserCancelledError):
            isCancellation = true
        case (NSURLErrorDomain, let code) where Self.offlineCodes.contains(code): isOffline = true
        default: break
        }
    }

    private static func rejection(_ error: any Error) -> Rejection? {
        (error as? CircuitOpenError)?.rejection ?? (error as? BulkheadFullError)?.rejection
    }

    /// None for an error that has no domain and code of its own.
    private static func bridged(_ error: any Error) -> NSError? {
        let kind = type(of: error)
        return kind is NSError.Type || kind is any CustomNSError.Type ? error as NSError : nil
    }

    /// Swift has no protocol for a cause: an error keeps one in a property or an enum's payload.
    private static func errors(in value: Any, _ isListed: Bool) -> [(any Error, Bool)] {
        if let failover = value as? FailoverError {
            return failover.cause.map { [($0, isListed)] }
                ?? failover.errors.map { ($0.error, true) }
        }
        return Mirror(reflecting: value).children.flatMap { child -> [(any Error, Bool)] in
            if let error = child.value as? any Error { return [(error, isListed)] }
            if let list = child.value as? [any Error] { return list.map { ($0, true) } }
            let isPayload = Mirror(reflecting: child.value).displayStyle == .tuple
            return isPayload ? errors(in: child.value, isListed) : []
        }
    }
}
