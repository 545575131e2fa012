package caudao.internal

import caudao.BreakerOptions
import caudao.ManualClock
import caudao.ffi.NativeClockChoice
import caudao.ffi.NativeOption
import caudao.ffi.NativeValue
import caudao.ffi.checkedNanos
import java.util.concurrent.TimeUnit
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds
import kotlin.time.DurationUnit
import kotlin.time.toDuration
import kotlin.time.toDurationUnit

/** Options by name, as the user gave them. */
internal typealias Given = Map<String, Any?>

internal const val CLOCK = "clock"

/** The options that are the core's to check. */
internal fun Given.toNative(): List<NativeOption> =
    (this - HOOKS - CLOCK).map { (name, value) -> NativeOption(name, nativeValueOf(value)) }

internal fun nativeValueOf(value: Any?): NativeValue = when (value) {
    null -> NativeValue.Off
    BreakerOptions.AUTO -> NativeValue.Auto
    is Boolean -> NativeValue.Flag(value)
    is Int -> NativeValue.Count(value.toLong())
    is Double -> NativeValue.Number(value)
    else -> (value as Duration).toNative()
}

internal fun List<NativeOption>.toGiven(): Given = associate { (name, value) ->
    name to when (value) {
        NativeValue.Off -> null
        NativeValue.Auto -> BreakerOptions.AUTO
        is NativeValue.Flag -> value.value
        is NativeValue.Count -> value.value.coerceAtMost(Int.MAX_VALUE.toLong()).toInt()
        is NativeValue.Number -> value.value
        is NativeValue.Nanos -> value.value.nanoseconds
        is NativeValue.Text -> value.value
    }
}

internal val Given.clock: ManualClock? get() = this[CLOCK] as ManualClock?

internal fun Given.clockChoice(): NativeClockChoice {
    if (CLOCK !in this) return NativeClockChoice.NotGiven
    val manual = clock ?: return NativeClockChoice.System
    return NativeClockChoice.Manual(manual.apply { catchUp() }.native)
}

internal fun Duration.toNative(): NativeValue {
    val fitsInNanos = isFinite() && inWholeNanoseconds.nanoseconds == this
    if (fitsInNanos) return NativeValue.Nanos(inWholeNanoseconds)
    return NativeValue.Number(toDouble(DurationUnit.SECONDS))
}

/** For the JNI functions, which take the lowest number for an option that is not given. */
internal fun Duration?.toNanos(): Long =
    this?.inWholeNanoseconds?.coerceAtLeast(Long.MIN_VALUE + 1) ?: Long.MIN_VALUE

internal fun hintNanos(hint: Duration?): Long =
    if (hint == null) 0 else NativeLibrary.use { checkedNanos("retryAfter", hint.toNative()) }

internal fun TimeUnit.toDuration(amount: Long): Duration = amount.toDuration(toDurationUnit())

/** The state or reason that the core spells so. */
internal fun <E : Enum<E>> List<E>.spelled(word: String): E = first { it.toString() == word }
