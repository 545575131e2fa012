internal import CaudaoNative

/// A result that is work which is still running. Its call counts when that ends.
protocol Unfinished {
    var task: (any Followable)? { get }
}

protocol Followable {
    func report(to permit: Breaker.Permit)
}

extension Task: Unfinished, Followable {
    var task: (any Followable)? { self }

    func report(to permit: Breaker.Permit) {
        Task<Void, Never> {
            switch await result {
            case .success(let value):
                permit.returned(value)
            case .failure(let error):
                permit.finish(permit.facts(of: error, known: isCancelled ? CANCELLED : 0))
            }
        }
    }
}

extension Optional: Unfinished where Wrapped: Unfinished {
    var task: (any Followable)? { self?.task }
}

extension Breaker {
    /// The compiler settles this for all but a value that is a single reference, such as an array.
    @inlinable @inline(__always)
    func mayBeTask<T>(_ type: T.Type) -> Bool {
        MemoryLayout<T>.size == MemoryLayout<Task<Void, Never>>.size && !_isPOD(type)
            && isUnfinished(type)
    }

    /// Asking the runtime takes 17 ns, so the first type that is not a task is remembered.
    @usableFromInline
    func isUnfinished(_ type: Any.Type) -> Bool {
        let (id, known) = (Int64(Int(bitPattern: ObjectIdentifier(type))), plainResult.value)
        if id == known { return false }
        if type is any Unfinished.Type { return true }
        if known == 0 { plainResult.set(id) }
        return false
    }

    /// Says whether `result` is a task, which will then report the call.
    @usableFromInline
    func follow(_ result: Any, _ ticket: Int64) -> Bool {
        guard let task = (result as? any Unfinished)?.task else { return false }
        task.report(to: Permit(self, ticket: ticket))
        return true
    }
}

extension Breaker.Permit {
    fileprivate func returned<T>(_ value: T) {
        if breaker.mayBeTask(T.self), let task = (value as? any Unfinished)?.task {
            return task.report(to: self)
        }
        finish(breaker.facts(ofResult: value))
    }
}
