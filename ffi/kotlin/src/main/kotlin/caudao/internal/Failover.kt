package caudao.internal

import caudao.FailoverException
import caudao.Registry
import caudao.ffi.NativeCommand

/** The loop of blocking and suspending failovers alike. [attempt] gives null if it timed out. */
@Suppress("UNCHECKED_CAST")
internal inline fun <T> Registry.runFailover(
    keys: Iterable<String>,
    policy: Policy,
    attempt: (key: String) -> Result<T>?,
): T {
    val distinct = keys.toSet()
    require(distinct.isNotEmpty()) { "keys must not be empty" }
    // Or a spare key that is no valid name would show only in an outage.
    distinct.forEach(::get)
    val errors = LinkedHashMap<String, Throwable>()
    var anyRan = false
    for (probesEarly in booleanArrayOf(false, true)) {
        if (anyRan) break
        for (key in distinct) {
            val breaker = get(key)
            breaker.engine.check(policy)
            if (probesEarly) breaker.engine.change { command(NativeCommand.END_OPEN_PERIOD) }
            val outcome = breaker.runAttempts(policy, wait = {}) {
                anyRan = true
                attempt(key)
            }
            if (outcome !is Failed) return outcome as T
            outcome.recover { errors[key] = it }
        }
    }
    throw FailoverException(errors)
}
