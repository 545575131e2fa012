internal import CaudaoUniffi

/// Every breaker that is alive, oldest first, including those of registries and sessions. The list
/// behind this keeps none of them alive.
public func breakers() -> [Breaker] {
    // The references become strong after the lock, since releasing one can run a `deinit`.
    // In Swift 6.0, a key path in place of the last closure finds none of them.
    LiveBreakers.byID.with { Array($0) }.sorted { $0.key < $1.key }.compactMap { $0.value.breaker }
}

extension Breaker {
    /// Makes every breaker new again, for use between tests. Each is closed and has its counters at
    /// zero, and keeps its options, its clock and its listeners.
    public static func resetAll() {
        for breaker in breakers() { breaker.operate { $0.command(command: .renew) } }
        forgetHiddenErrors()
    }
}

enum LiveBreakers {
    fileprivate struct Entry {
        weak var breaker: Breaker?
    }

    fileprivate static let byID = Locked<[UInt64: Entry]>([:])

    static func add(_ breaker: Breaker) {
        byID.with { $0[breaker.id] = Entry(breaker: breaker) }
    }

    static func remove(id: UInt64) {
        byID.with { $0[id] = nil }
    }
}
