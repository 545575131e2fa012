package caudao.internal

import caudao.RejectReason

// Reads what the JNI functions answer. Inline, because a call could overflow the stack.

internal inline val Long.isRejected: Boolean get() = this and REJECTED != 0L

internal inline val Long.kind: Long get() = this and KIND

internal inline val Long.fallsBack: Boolean get() = kind == FALL_BACK

internal inline val Long.nanos: Long get() = this shr TIME_SHIFT

internal inline val Long.reason: RejectReason get() = RejectReason.entries[kind.toInt()]
