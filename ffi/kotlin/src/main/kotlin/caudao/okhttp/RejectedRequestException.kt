package caudao.okhttp

import caudao.RejectedException
import java.io.IOException

/** A rejection as an `IOException`, the only kind of error that OkHttp's callers expect. */
public class RejectedRequestException internal constructor(
    /** Which breaker rejected the request, and why. It is also the cause. */
    public val rejection: RejectedException,
) : IOException(null, rejection) {
    override val message: String get() = rejection.message

    /** The cause has the stack trace, and taking a second would double a rejection's cost. */
    override fun fillInStackTrace(): Throwable = this
}
