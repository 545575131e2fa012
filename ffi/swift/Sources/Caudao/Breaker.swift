internal import CaudaoNative
internal import CaudaoUniffi

/// A circuit breaker for one service: it stops an app from waiting on a service that is dead.
///
/// With no options, it opens for three seconds on five failures in a row. Once it has seen some
/// healthy traffic, it opens only on failures that go on, and on calls that hang. Make one and
/// share it.
public final class Breaker: Sendable {
    /// The name in errors, events and logs.
    public let name: String

    let engine: NativeEngine
    let address: Int64
    let id: UInt64
    let classifier: Locked<Classifier>
    /// Whether there is a `failureOnResult`. If it took the classifier's lock to ask, a healthy
    /// call would take 40 ns in place of 10.
    let classifiesResults: Word
    /// A type of result that is known not to be a task.
    let plainResult = Word(0)
    let listeners: Listeners
    let keptExplanation = Locked<SharedExplanation?>(nil)

    /// Makes a closed breaker. The name is 1 to 1,024 bytes long.
    ///
    /// - Throws: ``InvalidArgumentError`` if the name or an option is wrong.
    public convenience init(_ name: String, _ options: Option...) throws {
        try self.init(name, options: options)
    }

    /// Makes a closed breaker from an array of options.
    public convenience init(_ name: String, options: [Option]) throws {
        let settings = Settings(options)
        let engine = try checked {
            try NativeEngine(name: name, options: settings.engine, clock: settings.clock)
        }
        self.init(name, engine, settings.classifier, Listeners())
    }

    init(_ name: String, _ engine: NativeEngine, _ classifier: Classifier, _ listeners: Listeners) {
        self.listeners = listeners
        self.name = name
        self.engine = engine
        self.address = engine.address()
        self.id = engine.id()
        self.classifier = Locked(classifier)
        self.classifiesResults = Word(classifier.failureOnResult == nil ? 0 : 1)
        LiveBreakers.add(self)
    }

    deinit {
        LiveBreakers.remove(id: id)
        // Slow listeners can leave events waiting, and those keep their errors.
        guard engine.beginDispatch() else { return }
        while let pending = engine.nextEvent() { _ = KeptError.take(pending.cause) }
    }

    /// The state, now.
    public var state: State { State.all[Int(direct(caudao_direct_state).kind)] }

    /// The options that have a value, such that a breaker made with them would behave the same.
    public var options: [Option] {
        engine.options().map(Option.init) + classifier.with { $0 }.options
    }

    /// The counters, now.
    public func stats() -> Stats { Stats(operate { $0.stats() }) }

    /// Opens the circuit afresh for `openFor`.
    public func trip() { operate { $0.command(command: .trip) } }

    /// Rejects every call until further notice.
    public func forceOpen() { operate { $0.command(command: .forceOpen) } }

    /// Admits every call and never opens, until further notice.
    public func forceClosed() { operate { $0.command(command: .forceClosed) } }

    /// Closes the circuit, with no history and no ramp. The lifetime counters stay.
    public func reset() { operate { $0.command(command: .reset) } }

    /// Changes the given options, and keeps the state, the counters and the listeners.
    /// A new clock resets the breaker.
    ///
    /// - Throws: ``InvalidArgumentError`` if an option is wrong. Then nothing changes.
    public func reconfigure(_ options: Option...) throws {
        try reconfigure(options: options)
    }

    /// Changes the options in an array.
    public func reconfigure(options: [Option]) throws {
        defer { dispatch() }
        _ = try replaceClassifier { classifier in
            let settings = Settings(options, changing: classifier)
            try checked { try engine.reconfigure(options: settings.engine, clock: settings.clock) }
            return settings.classifier
        }
    }

    /// Gives the former one. Releasing it can run the user's `deinit`, so hold no lock then.
    func replaceClassifier(_ make: (Classifier) throws -> Classifier) rethrows -> Classifier {
        try classifier.with { classifier in
            var other = try make(classifier)
            classifiesResults.set(other.failureOnResult == nil ? 0 : 1)
            // An engine keeps its clock until it is given another.
            other.clock = other.clock ?? classifier.clock
            swap(&classifier, &other)
            return other
        }
    }

    /// The state as JSON text that a breaker in any language can restore.
    public func exportState() -> String { operate { $0.exportState() } }

    /// Loads exported state, less the wall time that has passed.
    ///
    /// - Throws: ``InvalidArgumentError`` if the text is bad. Then nothing changes.
    public func restoreState(_ text: String) throws {
        try operate { engine in try checked { try engine.restoreState(text: text) } }
    }

    /// Runs an operation, and then dispatches the events that came of it.
    func operate<T>(_ operation: (NativeEngine) throws -> T) rethrows -> T {
        defer { dispatch() }
        return try operation(engine)
    }
}
