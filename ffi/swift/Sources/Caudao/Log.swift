import Foundation

#if canImport(os)
    import os
#endif

/// Apple's systems have a standard log. Others have none, so there only mistakes are written,
/// to standard error.
enum Log {
    #if canImport(os)
        private static let logger = Logger(subsystem: "caudao", category: "breaker")
    #endif

    static func change(_ line: String, isWarning: Bool) {
        #if canImport(os)
            logger.log(level: isWarning ? .error : .default, "\(line, privacy: .public)")
        #endif
    }

    /// Runs the user's code. If that throws, this logs the error and gives none.
    @discardableResult
    static func ifThrown<T>(_ what: String, of name: String, _ work: () throws -> T?) -> T? {
        do {
            return try work()
        } catch {
            mistake("\(what) of circuit \(name.debugDescription) threw", error)
            return nil
        }
    }

    static func mistake(_ line: String, _ error: (any Error)? = nil) {
        let detail = error.map { ": \($0)" } ?? ""
        #if canImport(os)
            logger.error("\(line, privacy: .public)\(detail, privacy: .private)")
        #else
            try? FileHandle.standardError.write(contentsOf: Data("caudao: \(line)\(detail)\n".utf8))
        #endif
    }
}
