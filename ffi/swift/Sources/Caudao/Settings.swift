internal import CaudaoUniffi

/// Reads options from text, such as the environment or an `Info.plist`.
///
/// Each key that begins with `prefix` must go on to name an option, in any letter case, and the
/// other keys are passed over. Values read like `5`, `true`, `30s`, `250 ms`, `50%` or `off`.
///
/// - Throws: ``InvalidArgumentError``, which names the key and what is wrong with it.
public func parseOptions(_ text: [String: Any], prefix: String = "") throws -> [Breaker.Option] {
    let entries = text.sorted { $0.key < $1.key }.map {
        NativeOption(name: $0.key, value: .text(value: "\($0.value)"))
    }
    return try checked { try CaudaoUniffi.parseOptions(entries: entries, prefix: prefix) }
        .map(Breaker.Option.init)
}

extension [Breaker.Option] {
    /// The value of the last option that has this name, as in `options["openFor"] as? Duration`.
    public subscript(name: String) -> (any Sendable)? {
        last { $0.name == name }?.value
    }
}

/// Options, sorted by who keeps them.
struct Settings {
    var engine: [NativeOption] = []
    var clock = NativeClockChoice.notGiven
    var classifier: Classifier

    init(_ options: [Breaker.Option], changing classifier: Classifier = Classifier()) {
        self.classifier = classifier
        for option in options { option.apply(&self) }
    }
}
