import Caudao
import Foundation
import Testing

struct Down: Error, Equatable {
    var attempt = 0
}

struct Declined: Error {}

let repository = URL(fileURLWithPath: #filePath + "/../../../..").standardized

/// How often to repeat something: `make stress-swift` asks for the long run.
func repeats(quick: Int, stress: Int) -> Int {
    ProcessInfo.processInfo.environment["CAUDAO_STRESS"] == nil ? quick : stress
}

/// For tests that would fill the output with outages.
func silenceLog() {
    Breaker.logHandler = { _ in }
}

func logged(during work: () async throws -> Void) async rethrows -> [Breaker.LogEntry] {
    let entries = Record<Breaker.LogEntry>()
    Breaker.logHandler = entries.add
    defer { silenceLog() }
    try await work()
    return entries.all
}

/// Three failures open it, for ten seconds.
func makeBreaker(_ options: Breaker.Option..., clock: ManualClock = ManualClock()) throws -> Breaker
{
    silenceLog()
    let usual: [Breaker.Option] = [.consecutiveFailures(3), .openFor(.seconds(10)), .clock(clock)]
    return try Breaker("service", options: usual + options)
}

func makeHalfOpen(_ options: Breaker.Option...) throws -> Breaker {
    let clock = ManualClock()
    let breaker = try makeBreaker(clock: clock)
    try breaker.reconfigure(options: options)
    breaker.trip()
    try clock.advance(by: .seconds(10))
    return breaker
}

/// Another breaker's rejection.
func rejection() throws -> any Error {
    let other = try Breaker("other")
    other.forceOpen()
    guard case .failure(let error) = Result(catching: other.acquire) else { throw Down() }
    return error
}

func source<Item: Sendable>(_ items: [Item], then error: (any Error)? = nil)
    -> AsyncThrowingStream<Item, any Error>
{
    AsyncThrowingStream { stream in
        for item in items { stream.yield(item) }
        stream.finish(throwing: error)
    }
}

/// The three ways to call that have retries and a fallback.
enum CallStyle: CaseIterable {
    case blocking, async, timed

    func call<T: Sendable>(
        _ breaker: Breaker, deadline: Duration? = nil, retries: Int?,
        _ work: @escaping @Sendable () throws -> T,
        orAsync asyncWork: (@Sendable () async throws -> T)? = nil,
        fallback: (@Sendable (any Error) throws -> T)? = nil
    ) async throws -> T {
        // With none of the three given, a call takes its plain path.
        let (later, delay) = (asyncWork ?? work, retries.map { _ in Duration.zero })
        func block() throws -> T {
            guard let deadline else {
                return try breaker.call(
                    retries: retries, retryDelay: delay, work, fallback: fallback)
            }
            return try breaker.call(
                deadline: deadline, retries: retries, retryDelay: delay, work, fallback: fallback)
        }
        if let deadline, self == .async {
            return try await breaker.call(
                deadline: deadline, retries: retries, retryDelay: delay, later, fallback: fallback)
        }
        return switch self {
        case .blocking: try block()
        case .async:
            try await breaker.call(retries: retries, retryDelay: delay, later, fallback: fallback)
        case .timed:
            try await breaker.call(
                timeout: .seconds(3600), deadline: deadline, retries: retries, retryDelay: delay,
                later,
                fallback: fallback)
        }
    }
}

func waitForEver() async throws {
    try await Task.sleep(nanoseconds: 3_600_000_000_000)
}

extension Breaker {
    /// Successes, failures and ignored calls.
    var counts: [Int] {
        let stats = stats()
        return [stats.successes, stats.failures, stats.ignored]
    }

    func fail(with error: any Error = Down(), times: Int = 1) {
        for _ in 0..<times {
            #expect(throws: (any Error).self) { try call { throw error } }
        }
    }

    func events() -> Record<Event> {
        let events = Record<Event>()
        onStateChange(events.add)
        return events
    }

    /// Returns once the call has been admitted.
    func start(
        _ work: @escaping @Sendable () async throws -> Void = waitForEver
    ) async -> Task<Void, any Error> {
        let admitted = Latch()
        let task = Task {
            defer { admitted.open() }
            try await call {
                admitted.open()
                try await work()
            }
        }
        await admitted.wait()
        return task
    }
}

extension Task {
    func cancelAndWait() async {
        cancel()
        _ = await result
    }
}

/// A list that any thread may add to.
final class Record<Item: Sendable>: @unchecked Sendable {
    private let lock = NSLock()
    private var items: [Item] = []

    var all: [Item] { lock.withLock { items } }

    @Sendable func add(_ item: Item) {
        lock.withLock { items.append(item) }
    }

    func take() -> [Item] {
        lock.withLock {
            defer { items = [] }
            return items
        }
    }
}

/// Tasks wait at it until it is opened, even if they are cancelled.
final class Latch: Sendable {
    private let opening: AsyncStream<Void>.Continuation
    private let opened: Task<Void, Never>

    init() {
        let (stream, opening) = AsyncStream<Void>.makeStream()
        self.opening = opening
        opened = Task { for await _ in stream {} }
    }

    func open() { opening.finish() }
    func wait() async { await opened.value }
}

/// Runs `work` on real threads. Each calls `meet` once, to wait for all the others.
func inThreads(_ count: Int, _ work: @escaping @Sendable (_ meet: () -> Void) throws -> Void)
    async throws
{
    let arrivals = DispatchGroup()
    for _ in 0..<count { arrivals.enter() }
    try await withThrowingTaskGroup(of: Void.self) { group in
        for _ in 0..<count {
            group.addTask {
                try await withCheckedThrowingContinuation { done in
                    let meet: @Sendable () -> Void = {
                        arrivals.leave()
                        arrivals.wait()
                    }
                    Thread.detachNewThread { done.resume(with: Result { try work(meet) }) }
                }
            }
        }
        try await group.waitForAll()
    }
}
