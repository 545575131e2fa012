internal import CaudaoNative
internal import CaudaoUniffi

/// A call's `retries` and `retryDelay`, as the engine takes them.
struct Policy {
    var retries: UInt32 = 0
    var retryDelay = Self.notGiven

    private static let notGiven = Int64.min
}

extension Policy {
    /// The direct check is quick. Only the other one can say what is wrong.
    init(timeout: Duration? = nil, retries: Int?, retryDelay: Duration?) throws {
        let count = retries.map { Int64(max($0, -1)) } ?? Self.notGiven
        let delay = retryDelay?.nanoseconds ?? Self.notGiven
        if !caudao_direct_accepts_policy(timeout?.nanoseconds ?? Self.notGiven, count, delay) {
            let options = [
                NativeOption(name: "timeout", value: timeout?.native ?? .off),
                NativeOption(name: "retries", value: retries?.native ?? .off),
                NativeOption(name: "retryDelay", value: retryDelay?.native ?? .off),
            ]
            try checked { try checkPolicy(options: options) }
        }
        self.init(retries: UInt32(clamping: count), retryDelay: delay)
    }
}
