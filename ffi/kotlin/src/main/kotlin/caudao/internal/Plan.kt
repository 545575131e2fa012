package caudao.internal

import caudao.ffi.NativePlan
import caudao.ffi.NativeShape
import kotlin.time.Duration

/** A call's `timeout`, `retries` and `retryDelay`, which the core has checked. */
internal class Plan private constructor(
    timeout: Duration?,
    private val retries: Int,
    private val retryDelay: Duration?,
) {
    private val native = NativeLibrary.use {
        val given = mapOf("timeout" to timeout, "retries" to retries, "retryDelay" to retryDelay)
        // Only suspending calls can be given a timeout, so the shape decides nothing else.
        NativePlan(given.toNative(), NativeShape.CANCELLABLE)
    }
    val address = native.address()
    val timeout = timeout?.let(::Timeout)

    companion object {
        private val recent = Recent<Plan>()

        /** A call site passes the same values every time. */
        fun of(timeout: Duration?, retries: Int, retryDelay: Duration?): Plan = recent.find(
            hash = (timeout.hashCode() * 31 + retries) * 31 + retryDelay.hashCode(),
            matches = {
                it.timeout?.length == timeout &&
                    it.retries == retries &&
                    it.retryDelay == retryDelay
            },
            make = { Plan(timeout, retries, retryDelay) },
        )
    }
}
