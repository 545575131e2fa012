internal import CaudaoNative
internal import CaudaoUniffi

/// One breaker for each key, such as a host or a tenant. All are made with the same options, over
/// which a key's `overrides` are laid.
///
/// When it is full it evicts a healthy breaker that has not been used lately. One that is open,
/// or failed within the last minute, goes only when no healthy one is left. A forced one never
/// goes, even if that takes the registry past its size.
public final class Registry: Sendable {
    private let eviction: NativeEviction
    private let overrides: [String: [Breaker.Option]]
    /// It is read and changed only under the lock of `breakers`.
    private let shared: Locked<Classifier>
    private let listeners = Listeners()
    private let breakers = Locked<[String: Breaker]>([:])

    /// Makes an empty registry of up to 10,000 breakers with the default options.
    public convenience init() {
        // The defaults are valid.
        // swift-format-ignore: NeverUseForceTry
        try! self.init(options: [])
    }

    /// Makes an empty registry. `maxSize` is 10,000 by default.
    ///
    /// - Throws: ``InvalidArgumentError`` if the size or an option is wrong.
    public convenience init(
        maxSize: Int? = nil, _ options: Breaker.Option...,
        overrides: [String: [Breaker.Option]] = [:]
    ) throws {
        try self.init(maxSize: maxSize, options: options, overrides: overrides)
    }

    /// Makes an empty registry from an array of options.
    public init(
        maxSize: Int? = nil, options: [Breaker.Option], overrides: [String: [Breaker.Option]] = [:]
    ) throws {
        let settings = Settings(options)
        let own = overrides.mapValues { Settings($0) }.map {
            NativeOverride(key: $0.key, options: $0.value.engine, clock: $0.value.clock)
        }
        self.overrides = overrides
        shared = Locked(settings.classifier)
        eviction = try checked {
            try NativeEviction(
                maxSize: maxSize?.native ?? .off, options: settings.engine, clock: settings.clock,
                overrides: own)
        }
    }

    /// How many breakers it holds.
    public var count: Int { breakers.with { $0.count } }

    /// The breaker named `key`, made on first use.
    ///
    /// - Throws: ``InvalidArgumentError`` unless the key is 1 to 1,024 bytes long.
    public func get(_ key: String) throws -> Breaker {
        guard let breaker = breakers.with({ $0[key] }) else { return try add(key) }
        _ = caudao_direct_note_lookup(breaker.address)
        return breaker
    }

    /// Like ``Breaker/onStateChange(_:)``, for every breaker that the registry has made or will
    /// make. Events of different breakers may arrive at once.
    @discardableResult
    public func onStateChange(_ listener: @escaping @Sendable (Breaker.Event) throws -> Void)
        -> Breaker.Subscription
    {
        add(Listener(listener))
    }

    /// Calls `listener` for as long as `owner` lives, without keeping it alive.
    @discardableResult
    public func onStateChange<Owner: AnyObject & Sendable>(
        for owner: Owner, _ listener: @escaping @Sendable (Owner, Breaker.Event) throws -> Void
    ) -> Breaker.Subscription {
        add(Listener(for: owner, listener))
    }

    /// Changes the options that its breakers share, in those that it has and those to come.
    ///
    /// Each keeps its state, and gets the options that a new one of its key would. So overrides
    /// stand, and changes that were made to one breaker go.
    ///
    /// - Throws: ``InvalidArgumentError`` if any key's options would be wrong. Then nothing changes.
    public func reconfigure(_ options: Breaker.Option...) throws {
        try reconfigure(options: options)
    }

    /// Changes the options in an array.
    public func reconfigure(options: [Breaker.Option]) throws {
        // Listeners and the `deinit` of a predicate are the user's code, so they run after the lock.
        var replaced: [Classifier] = []
        defer { withExtendedLifetime(replaced) {} }
        let changed = try breakers.with { breakers in
            let former = shared.with { $0 }
            let settings = Settings(options, changing: former)
            try checked {
                try eviction.reconfigure(changes: settings.engine, clock: settings.clock)
            }
            shared.with { $0 = settings.classifier }
            replaced =
                [former]
                + breakers.map { key, breaker in
                    breaker.replaceClassifier { _ in classifier(for: key) }
                }
            return Array(breakers.values)
        }
        for breaker in changed { breaker.dispatch() }
    }

    private func classifier(for key: String) -> Classifier {
        Settings(overrides[key] ?? [], changing: shared.with { $0 }).classifier
    }

    private func add(_ listener: Listener) -> Breaker.Subscription {
        // Catching up first, so that the listener does not hear of changes from before its time.
        for breaker in self { _ = breaker.state }
        return listeners.add(listener)
    }

    private func add(_ key: String) throws -> Breaker {
        // Releasing a breaker can run the user's `deinit`, so it waits until after the lock.
        var evicted: [Breaker] = []
        defer { withExtendedLifetime(evicted) {} }
        return try breakers.with { breakers in
            if let addedMeanwhile = breakers[key] { return addedMeanwhile }
            // The engine compares bytes, while Swift calls two encodings of one letter equal.
            let key = overrides.index(forKey: key).map { overrides[$0].key } ?? key
            let added = try checked { try eviction.add(key: key) }
            evicted = added.evicted.compactMap { breakers.removeValue(forKey: $0) }
            let breaker = Breaker(
                key, added.engine, classifier(for: key), Listeners(followedBy: listeners))
            breakers[key] = breaker
            return breaker
        }
    }
}

extension Registry: Sequence {
    /// Goes through the breakers that it holds now, in no particular order.
    public func makeIterator() -> IndexingIterator<[Breaker]> {
        breakers.with { Array($0.values) }.makeIterator()
    }
}
