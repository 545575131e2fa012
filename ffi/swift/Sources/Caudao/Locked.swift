internal import CaudaoNative
import Foundation

/// A value behind a lock. The standard library's `Mutex` needs iOS 18.
final class Locked<Value>: @unchecked Sendable {
    private let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
    // The mutex already makes each access exclusive.
    @exclusivity(unchecked) private var value: Value

    init(_ value: Value) {
        self.value = value
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    func with<T>(_ work: (inout Value) throws -> T) rethrows -> T {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try work(&value)
    }
}

/// An integer that is read and written without a lock.
struct Word: ~Copyable, @unchecked Sendable {
    private let word = UnsafeMutablePointer<Int64>.allocate(capacity: 1)

    init(_ value: Int64) {
        word.initialize(to: value)
    }

    deinit {
        word.deallocate()
    }

    var isSet: Bool { value != 0 }

    var value: Int64 { caudao_word_load(word) }

    func set(_ value: Int64) {
        caudao_word_store(word, value)
    }
}
