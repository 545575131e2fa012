package caudao.internal

/** An attempt that was rejected, threw, or returned a failure. [error] stands for any of those. */
@PublishedApi
internal class Failed(val step: Long, val error: Throwable, val result: Any? = NoResult) {
    val isDelivered: Boolean get() = step.kind == DELIVER

    /** Runs [fallback] if the step allows. One that throws [error] has declined to stand in. */
    @Suppress("UNCHECKED_CAST")
    inline fun <T> fallBack(fallback: (Throwable) -> T): T {
        if (isDelivered) throw error
        var given: Any? = null
        try {
            given = fallback(error)
        } catch (thrown: Throwable) {
            if (!standsForResult(thrown)) throw thrown
            given = result
        } finally {
            discardUnless(given)
        }
        return given as T
    }

    fun standsForResult(thrown: Throwable): Boolean = thrown === error && result !== NoResult

    fun discardUnless(given: Any?) {
        if (given !== result && result !== NoResult) closeResponse(result)
    }
}

private object NoResult
