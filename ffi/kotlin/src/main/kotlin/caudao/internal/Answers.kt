package caudao.internal

// The bits of what the direct entry points answer, as ffi/src/direct.rs lays them out.

internal const val BROKEN = -1L
internal const val NOTICES = 1L shl 62
internal const val NO_HINT = -1L

/** The core's `Ticket::SLOT`: the call holds one of the `maxConcurrent` slots. */
internal const val HOLDS_SLOT = 2L

private const val KIND_BITS = 3
private const val FALL_BACK = 1
private const val RETRY = 2

// Inline, so that reading an answer cannot overflow the stack after its ticket is finished.
internal inline val Long.withoutNotices: Long get() = this and NOTICES.inv()

internal inline val Long.kind: Int get() = toInt() and ((1 shl KIND_BITS) - 1)

internal val Long.nanos: Long get() = (this and (NOTICES - 1)) shr KIND_BITS

internal inline val Long.fallsBack: Boolean get() = kind == FALL_BACK

internal val Long.retries: Boolean get() = kind == RETRY
