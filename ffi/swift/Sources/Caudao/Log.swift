internal import CaudaoUniffi
import Foundation

#if canImport(os)
    import os
#endif

extension Breaker {
    /// One line for the log: an outage, a recovery, or a mistake that a breaker has noticed.
    public struct LogEntry: Sendable {
        /// It holds no error's message, since that can hold secrets.
        public let message: String
        /// It is false of good news.
        public var isWarning: Bool = true
        /// The facts of a change of state, named as in every language, with times in seconds.
        public var fields: [String: String] = [:]
        /// What a listener or a predicate threw.
        public var error: (any Error)?
    }

    /// Takes every breaker's log entries, on whichever thread is using that breaker.
    ///
    /// At first it writes to the unified log on Apple's systems, and elsewhere to standard error.
    public static var logHandler: @Sendable (LogEntry) -> Void {
        get { Log.handler.with { $0 }.write }
        set {
            // Releasing a handler can run the user's `deinit`, so it waits until after the lock.
            var replaced = Log.Handler(write: newValue)
            Log.handler.with { swap(&$0, &replaced) }
        }
    }

    /// For when a fallback stands in for `error`, which it could otherwise hide for ever.
    func logIfUnrecognised(_ error: any Error, flags: UInt32) {
        guard flags & (THREW | RECOGNISED) == THREW else { return }
        let type = Causes.typeName(of: error)
        guard let line = hiddenErrorLine(breakerName: name, flags: flags, errorType: type) else {
            return
        }
        Self.logHandler(LogEntry(message: line))
    }
}

enum Log {
    /// A bare function in a `Locked` would be wrapped once more at each use, without end.
    fileprivate struct Handler {
        let write: @Sendable (Breaker.LogEntry) -> Void
    }

    fileprivate static let handler = Locked(Handler(write: writeToSystem))

    static func write(_ event: NativeEvent) {
        guard let line = event.logLine else { return }
        var entry = Breaker.LogEntry(message: line.text, isWarning: line.isWarning)
        for field in event.change?.fields ?? [] {
            entry.fields[field.name] = field.value.plain.map { "\($0)" }
        }
        Breaker.logHandler(entry)
    }

    /// Runs the user's code. If that throws, this logs the error and gives none.
    @discardableResult
    static func ifThrown<T>(_ what: String, of name: String, _ work: () throws -> T?) -> T? {
        do {
            return try work()
        } catch {
            let message = "\(what) of circuit \(name.debugDescription) threw"
            Breaker.logHandler(Breaker.LogEntry(message: message, error: error))
            return nil
        }
    }

    @Sendable private static func writeToSystem(_ entry: Breaker.LogEntry) {
        let (line, detail) = (entry.message, entry.error.map { ": \($0)" } ?? "")
        #if canImport(os)
            Logger(subsystem: "caudao", category: "breaker").log(
                level: entry.isWarning ? .error : .default,
                "\(line, privacy: .public)\(detail, privacy: .private)")
        #else
            try? FileHandle.standardError.write(contentsOf: Data("caudao: \(line)\(detail)\n".utf8))
        #endif
    }
}
