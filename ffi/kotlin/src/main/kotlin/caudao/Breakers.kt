@file:JvmName("Breakers")

package caudao

import caudao.ffi.NativeOption
import caudao.ffi.NativeValue
import caudao.internal.Engine
import caudao.internal.LiveBreakers
import caudao.internal.NativeLibrary
import caudao.internal.toGiven
import java.util.concurrent.TimeUnit.NANOSECONDS

/** Every live breaker, oldest first, including those of registries and interceptors. */
public fun breakers(): List<Breaker> = LiveBreakers.list()

/**
 * A summary of every live breaker, ready for JSON. `healthy` says that no circuit is rejecting
 * calls, `total` and `open` count the breakers and those that are not closed, and `breakers` lists
 * up to 200, with those first.
 */
public fun health(): Map<String, Any?> = with(Engine.health(breakers().map { it.engine })) {
    val listed = breakers.map {
        mapOf(
            "name" to it.name,
            "state" to it.state,
            "shadow" to it.shadow,
            "retryAfterMillis" to it.retryAfterNanos?.let(NANOSECONDS::toMillis),
            "unhealthyForMillis" to NANOSECONDS.toMillis(it.unhealthyForNanos),
            "explanation" to it.explanation,
        )
    }
    mapOf(
        "healthy" to healthy,
        "total" to total.toLong(),
        "open" to open.toLong(),
        "breakers" to listed,
    )
}

/**
 * Reads options from [text], such as `System.getenv()` or a `Properties`. Each key that begins with
 * [prefix] must go on to name an option, in any letter case, and the other keys are passed over.
 * Values read like `5`, `true`, `30s`, `250 ms`, `50%` or `off`.
 *
 * @throws IllegalArgumentException naming the key and what is wrong with it.
 */
@JvmOverloads
public fun parseOptions(text: Map<*, *>, prefix: String = ""): BreakerOptions {
    // An unpaired surrogate under another prefix is no concern of ours, and this replaces it.
    fun Any?.encodable() = toString().encodeToByteArray().decodeToString()
    val entries = text.map { (key, value) ->
        NativeOption(key.encodable(), NativeValue.Text(value.encodable()))
    }
    val parsed = NativeLibrary.use { caudao.ffi.parseOptions(entries, prefix) }
    return BreakerOptions().apply { given += parsed.toGiven() }
}
