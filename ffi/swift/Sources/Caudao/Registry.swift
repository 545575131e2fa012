internal import CaudaoNative
internal import CaudaoUniffi

/// One breaker for each key, such as a host or a tenant, all made with the same options.
///
/// When it is full it evicts a healthy breaker that has not been used lately. One that is open,
/// or failed within the last minute, goes only when no healthy one is left. A forced one never
/// goes, even if that takes the registry past its size.
public final class Registry: Sendable {
    private let eviction: NativeEviction
    private let classifier: Classifier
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
    public convenience init(maxSize: Int? = nil, _ options: Breaker.Option...) throws {
        try self.init(maxSize: maxSize, options: options)
    }

    /// Makes an empty registry from an array of options.
    public init(maxSize: Int? = nil, options: [Breaker.Option]) throws {
        let settings = Settings(options)
        classifier = settings.classifier
        eviction = try checked {
            try NativeEviction(
                maxSize: maxSize?.native ?? .off, options: settings.engine, clock: settings.clock)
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
        listeners.add(Listener(listener))
    }

    /// Calls `listener` for as long as `owner` lives, without keeping it alive.
    @discardableResult
    public func onStateChange<Owner: AnyObject & Sendable>(
        for owner: Owner, _ listener: @escaping @Sendable (Owner, Breaker.Event) throws -> Void
    ) -> Breaker.Subscription {
        listeners.add(Listener(for: owner, listener))
    }

    private func add(_ key: String) throws -> Breaker {
        // Releasing a breaker can run the user's `deinit`, so it waits until after the lock.
        var evicted: [Breaker] = []
        defer { withExtendedLifetime(evicted) {} }
        return try breakers.with { breakers in
            if let addedMeanwhile = breakers[key] { return addedMeanwhile }
            let added = try checked { try eviction.add(key: key) }
            evicted = added.evicted.compactMap { breakers.removeValue(forKey: $0) }
            let breaker = Breaker(key, added.engine, classifier, Listeners(followedBy: listeners))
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
