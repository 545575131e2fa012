package caudao.internal

/** A [result] that gets a retry or the fallback, with the [error] that stands for it. */
@PublishedApi
internal class Failed(val step: Long, val error: Throwable, val result: Any?) {
    /** A fallback that throws [error] has declined, and then the caller gets the result. */
    @Suppress("UNCHECKED_CAST")
    inline fun <T> fallBack(fallback: (Throwable) -> T): T {
        var given: Any? = null
        try {
            given = fallback(error)
        } catch (thrown: Throwable) {
            if (thrown !== error) throw thrown
            given = result
        } finally {
            discardUnless(given)
        }
        return given as T
    }

    fun discardUnless(given: Any?) {
        if (given !== result) closeResponse(result)
    }
}
