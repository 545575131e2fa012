package caudao

import kotlin.time.Duration

/**
 * An attempt outlasted its `timeout` or the call's `deadline`. The JDK's `TimeoutException` is
 * checked, so Spring would commit on it, and the coroutine library's would end the caller's
 * coroutine silently.
 */
public class CallTimeoutException internal constructor(timeout: Duration?) :
    RuntimeException("the call timed out after $timeout")
