import Foundation

/// A part of one of the tables that all languages share. Whatever is missing reads as null.
struct JSON: @unchecked Sendable {
    private let value: Any?

    var isNull: Bool { value == nil || value is NSNull }
    var fields: [String: JSON] { (value as? [String: Any])?.mapValues(JSON.init(value:)) ?? [:] }
    var items: [JSON] { (value as? [Any])?.map(JSON.init(value:)) ?? [] }
    var text: String? { value as? String }
    var flag: Bool? { (value as? NSNumber)?.boolValue }
    var number: Double? { (value as? NSNumber)?.doubleValue ?? text.flatMap(Double.init) }
    var count: Int? { number.map(Int.init) }
    var duration: Duration? { number.map { .nanoseconds(Int64(($0 * 1e9).rounded())) } }

    var isForSwift: Bool { self["only"].isNull || self["only"].items.map(\.text).contains("swift") }

    subscript(key: String) -> JSON { JSON(value: (value as? [String: Any])?[key]) }
}

extension JSON {
    /// The tables in a folder of the repository, unless `variable` names another.
    static func files(in folder: String, unless variable: String) throws -> [URL] {
        let other = ProcessInfo.processInfo.environment[variable].map(URL.init(fileURLWithPath:))
        return try FileManager.default.contentsOfDirectory(
            at: other ?? repository.appendingPathComponent(folder), includingPropertiesForKeys: nil
        ).filter { $0.pathExtension == "json" }
    }

    init(contentsOf file: URL) throws {
        self.init(value: try JSONSerialization.jsonObject(with: Data(contentsOf: file)))
    }
}
