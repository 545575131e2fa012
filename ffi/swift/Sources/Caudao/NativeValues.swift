internal import CaudaoUniffi

extension Duration {
    /// To the nearest nanosecond, or `Int64.max` with the same sign if that does not fit.
    var nanoseconds: Int64 {
        let limit = Duration.seconds(Int64.max / 1_000_000_000 - 1)
        guard (.zero - limit...limit).contains(self) else { return self < .zero ? -.max : .max }
        let (seconds, attoseconds) = components
        let rounded = (attoseconds + attoseconds.signum() * 500_000_000) / 1_000_000_000
        return seconds * 1_000_000_000 + rounded
    }

    var native: NativeValue {
        abs(nanoseconds) < .max ? .nanos(value: nanoseconds) : .number(value: self / .seconds(1))
    }
}

extension Int {
    var native: NativeValue { .count(value: Int64(self)) }
}

extension NativeValue {
    /// As a value of Swift's own.
    var plain: (any Sendable)? {
        switch self {
        case .off: nil
        case .auto: Breaker.Limit.auto
        case .flag(let value): value
        case .count(let value): Int(clamping: value)
        case .number(let value): value
        case .nanos(let value): Duration.nanoseconds(value)
        case .text(let value): value
        }
    }
}
