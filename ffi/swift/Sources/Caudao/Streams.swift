extension Breaker {
    /// Guards the sequence that `open` makes, as one call for each iteration.
    ///
    /// It is admitted at its first step, and its first element counts as an answer. Ending, or
    /// being left after an element, is a success.
    public func stream<Source: AsyncSequence>(
        _ open: @escaping @Sendable () async throws -> Source
    ) -> GuardedSequence<Source.Element> {
        GuardedSequence(breaker: self, open: { reader(of: open) }, fallback: nil)
    }

    /// Like ``stream(_:)``, but goes on with `fallback` after a rejection, or a failure that came
    /// before the first element.
    public func stream<Source: AsyncSequence, Fallback: AsyncSequence>(
        _ open: @escaping @Sendable () async throws -> Source,
        fallback: @escaping @Sendable (any Error) async throws -> Fallback
    ) -> GuardedSequence<Source.Element> where Fallback.Element == Source.Element {
        GuardedSequence(
            breaker: self, open: { reader(of: open) },
            fallback: { error in reader { try await fallback(error) } })
    }
}

/// Gives the next element at each call, and opens the sequence at the first.
private func reader<Source: AsyncSequence>(of open: @escaping () async throws -> Source)
    -> GuardedSequence<Source.Element>.Reader
{
    var iterator: Source.AsyncIterator?
    return {
        if iterator == nil { iterator = try await open().makeAsyncIterator() }
        return try await iterator?.next()
    }
}

/// A sequence that runs under a breaker. Made by ``Breaker/stream(_:)``.
public struct GuardedSequence<Element>: AsyncSequence, Sendable {
    typealias Reader = () async throws -> Element?

    let breaker: Breaker
    let open: @Sendable () -> Reader
    let fallback: (@Sendable (any Error) -> Reader)?

    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(sequence: self)
    }

    /// Owns the permit, which reports when the iterator is released.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private enum Phase {
            case unopened
            case guarded(Breaker.Permit, Reader)
            case fallenBack(Reader)
            case ended
        }

        private let sequence: GuardedSequence
        private var phase = Phase.unopened

        fileprivate init(sequence: GuardedSequence) {
            self.sequence = sequence
        }

        public mutating func next() async throws -> Element? {
            switch phase {
            case .unopened:
                do {
                    phase = .guarded(try sequence.breaker.acquire(), sequence.open())
                } catch {
                    try fallBack(from: error)
                }
            case .guarded(let permit, let read):
                do {
                    if let element = try await read() {
                        permit.answered()
                        return element
                    }
                    phase = .ended
                    // A cancelled `AsyncStream` just ends, which must not pass for a success.
                    let flags = Task.isCancelled ? CANCELLED : 0
                    permit.finish(Facts(flags: flags, waitingSince: permit.since))
                } catch {
                    phase = .ended
                    let facts = permit.facts(of: error)
                    guard permit.finish(facts)?.kind == FALL_BACK else { throw error }
                    try fallBack(from: error)
                    sequence.breaker.logIfUnrecognised(error, flags: facts.flags)
                }
            case .fallenBack(let read): return try await read()
            case .ended: return nil
            }
            return try await next()
        }

        private mutating func fallBack(from error: any Error) throws {
            phase = .ended
            guard let fallback = sequence.fallback else { throw error }
            phase = .fallenBack(fallback(error))
        }
    }
}
