package caudao

import caudao.ffi.NativeClock
import caudao.internal.NativeLibrary
import caudao.internal.toDuration
import caudao.internal.toNative
import kotlinx.coroutines.flow.MutableStateFlow
import java.util.concurrent.TimeUnit
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds
import kotlin.time.TimeMark
import kotlin.time.TimeSource
import kotlin.time.toKotlinDuration

/** A clock for tests. It starts at zero, and may serve many breakers. */
public class ManualClock private constructor(private val start: TimeMark?) {
    /** Makes a clock that moves only when told. */
    public constructor() : this(start = null)

    /** Makes a clock that also moves with [source], such as `testScheduler.timeSource`. */
    public constructor(source: TimeSource) : this(source.markNow())

    @get:JvmSynthetic
    internal val native: NativeClock = NativeLibrary.use { NativeClock() }

    /** It has a new value after each [advance]. */
    @get:JvmSynthetic
    internal val advances = MutableStateFlow(Any())
    private var followed = Duration.ZERO

    /** How far the clock has moved. */
    public val now: Duration
        get() {
            catchUp()
            return native.nowNanos().nanoseconds
        }

    /** Moves the clock forward. */
    public fun advance(duration: Duration) {
        NativeLibrary.use { native.advance(duration.toNative()) }
        advances.value = Any()
    }

    /** Moves the clock forward. */
    public fun advance(duration: java.time.Duration): Unit = advance(duration.toKotlinDuration())

    /** Moves the clock forward. */
    public fun advance(amount: Long, unit: TimeUnit): Unit = advance(unit.toDuration(amount))

    override fun toString(): String = "ManualClock(now=$now)"

    /** A time source tells nobody when it moves, so this must come before the core reads the time. */
    @JvmSynthetic
    internal fun catchUp() {
        if (start == null) return
        synchronized(this) {
            val elapsed = start.elapsedNow()
            if (elapsed <= followed) return
            NativeLibrary.use { native.advance((elapsed - followed).toNative()) }
            followed = elapsed
        }
    }
}
