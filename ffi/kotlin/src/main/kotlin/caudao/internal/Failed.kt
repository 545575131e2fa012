package caudao.internal

/** An attempt that was rejected, threw, or returned a failure. [error] stands for any of those. */
@PublishedApi
internal class Failed(
    val step: Long,
    val error: Throwable,
    val result: Any? = NoResult,
    /** Called once a fallback has stood in for the error. */
    private val onHidden: (() -> Unit)? = null,
) {
    val isDelivered: Boolean get() = step.kind == DELIVER

    /** Runs [fallback] if the step allows. One that throws [error] has declined to stand in. */
    inline fun <T> fallBack(fallback: (Throwable) -> T): T =
        recover { error -> fallback(error).also { hidden() } }

    /** As [fallBack], for code that passes the error on in another way. */
    @Suppress("UNCHECKED_CAST")
    inline fun <T> recover(fallback: (Throwable) -> T): T {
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

    fun hidden() {
        onHidden?.invoke()
    }

    fun withResult(result: Any?): Failed = Failed(step, error, result, onHidden)

    fun standsForResult(thrown: Throwable): Boolean = thrown === error && result !== NoResult

    fun discardUnless(given: Any?) {
        if (given !== result && result !== NoResult) closeResponse(result)
    }
}

private object NoResult
