internal import CaudaoNative
internal import CaudaoUniffi

/// A call's own options. The deadline runs from the moment that this is made.
struct Policy {
    var retries: UInt32 = 0
    var retryDelay = Self.notGiven
    var deadline: Expiry?

    private static let notGiven = Int64.min

    /// What is left of the deadline, as the engine takes it.
    var timeLeft: Int64 { deadline.map { ($0.ends - .now).nanoseconds } ?? Self.notGiven }

    func hasTime(after wait: Duration = .zero) -> Bool {
        deadline.map { .now + wait < $0.ends } ?? true
    }
}

extension Policy {
    /// The direct check is quick. Only the other one can say what is wrong.
    init(timeout: Duration? = nil, deadline: Duration? = nil, retries: Int?, retryDelay: Duration?)
        throws
    {
        let count = retries.map { Int64(max($0, -1)) } ?? Self.notGiven
        let delay = retryDelay?.nanoseconds ?? Self.notGiven
        let (each, all) = (timeout?.nanoseconds, deadline?.nanoseconds)
        if !caudao_direct_accepts_policy(each ?? Self.notGiven, count, delay, all ?? Self.notGiven)
        {
            let options = [
                NativeOption(name: "timeout", value: timeout?.native ?? .off),
                NativeOption(name: "retries", value: retries?.native ?? .off),
                NativeOption(name: "retryDelay", value: retryDelay?.native ?? .off),
                NativeOption(name: "deadline", value: deadline?.native ?? .off),
            ]
            try checked { try checkPolicy(options: options) }
        }
        self.init(
            retries: UInt32(clamping: count), retryDelay: delay,
            deadline: deadline.map(Expiry.deadline))
    }
}
