package caudao.internal

/** In place of a hint, where a response has no `Retry-After` that can be read. */
internal const val NO_HINT = -1L

internal const val RETRY_AFTER = "Retry-After"

/** The core's tables. They are asked on each failure, so they are reached by JNI, as the engine is. */
internal object Tables {
    fun codeFlags(family: Int, code: String?): Int =
        if (code == null) 0 else NativeLibrary.use { flags(family, code, 0, false) }

    /** A healthy status has no verdict, so its [hint] is not read. */
    inline fun statusFlags(status: Int, hint: () -> Long): Int =
        if (status < 300) 0 else NativeLibrary.use { flags(NO_CODE, null, status, hint() >= 0) }

    /** The nanoseconds in a `Retry-After` header. */
    fun hint(header: String?): Long =
        if (header == null) NO_HINT else NativeLibrary.use { retryAfterNanos(header) }

    fun areFailure(flags: Int): Boolean = NativeLibrary.use { isFailure(flags) }

    external fun flags(family: Int, code: String?, status: Int, hasRetryAfter: Boolean): Int

    private external fun retryAfterNanos(header: String): Long

    private external fun isFailure(flags: Int): Boolean
}
