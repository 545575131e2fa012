package caudao.okhttp

import caudao.Breaker
import caudao.FailedResultException
import caudao.internal.CALLERS_MISTAKE
import caudao.internal.CANCELLED
import caudao.internal.FOUND_ANSWER
import caudao.internal.FOUND_FAILURE
import caudao.internal.INTERRUPTED
import caudao.internal.PREDICATE_THREW
import caudao.internal.RETRY_AFTER
import caudao.internal.Tables
import caudao.internal.findCause
import caudao.internal.logIfThrown
import caudao.internal.onlyIf
import okhttp3.Call
import okhttp3.Response
import okhttp3.ResponseBody.Companion.asResponseBody
import okio.AsyncTimeout
import okio.Buffer
import okio.ForwardingSource
import okio.Source
import okio.buffer
import java.io.FileNotFoundException
import java.io.IOException
import java.io.InterruptedIOException
import java.net.SocketException
import java.net.UnknownServiceException
import java.util.function.Predicate

/** An admitted request, from its headers to the end of its body. Only its first verdict counts. */
internal class GuardedCall(
    private val breaker: Breaker,
    private val call: Call,
    private val isOffline: Predicate<IOException>?,
) {
    private val permit = breaker.acquire()

    /** Whether the source of the request's body failed, when that was last sent. */
    var uploadFailed = false

    /** A service that sends the caller to another has answered, whatever the other does. */
    fun movedAway() = permit.success()

    /** Gives the response for the caller. */
    fun received(response: Response): Response {
        if (response.networkResponse == null && response.cacheResponse != null) {
            return response.also { permit.ignore() }
        }
        var flags = Tables.statusFlags(response.code) { response.hint() } and FOUND_ANSWER.inv()
        if (flags != FOUND_FAILURE) flags = flags or breaker.classifier.resultFlags(response)
        when {
            flags != 0 -> permit.report {
                val error = FailedResultException(response, response.code)
                breaker.engine.finish(it, flags, error, response.hint())
            }
            response.code == SWITCHING_PROTOCOLS || response.body.contentLength() == 0L ->
                permit.success()
            else -> return followed(response)
        }
        return response
    }

    /** Gives the error for the caller. */
    fun threw(error: Throwable): Throwable {
        val cancelled =
            error is IOException && error !is InterruptedIOException && call.isCanceled()
        // `callTimeout` cancels the call, and OkHttp says so only once the interceptors have
        // returned. Asking the timer uses up its answer, so OkHttp's error is made here.
        if (cancelled && (call.timeout() as? AsyncTimeout)?.exit() == true) {
            return threw(InterruptedIOException("timeout").initCause(error))
        }
        permit.report {
            val known = CANCELLED.onlyIf(cancelled) or
                CALLERS_MISTAKE.onlyIf(uploadFailed || error.isMistake()) or
                INTERRUPTED.onlyIf(error.isWithoutNetwork()) or
                askIsOffline(error)
            breaker.classifier.threw(it, error, permit.began, known)
        }
        return error
    }

    private fun askIsOffline(error: Throwable): Int {
        if (isOffline == null || error !is IOException) return 0
        return logIfThrown("isOffline", breaker.name) { INTERRUPTED.onlyIf(isOffline.test(error)) }
            ?: PREDICATE_THREW
    }

    private fun followed(response: Response): Response {
        permit.answered()
        val body = with(response.body) {
            Body(source()).buffer().asResponseBody(contentType(), contentLength())
        }
        return response.newBuilder().body(body).build()
    }

    private inner class Body(source: Source) : ForwardingSource(source) {
        override fun read(sink: Buffer, byteCount: Long): Long = try {
            super.read(sink, byteCount).also { if (it == -1L) permit.success() }
        } catch (error: IOException) {
            throw threw(error)
        }

        override fun close() {
            permit.close()
            super.close()
        }
    }
}

private const val SWITCHING_PROTOCOLS = 101

private fun Response.hint(): Long = Tables.hint(header(RETRY_AFTER))

/** How the system words `ENETUNREACH` and `ENETDOWN`, for which Java has no types. */
private val NO_NETWORK = Regex("Network is (unreachable|down)")

/** Whether another interceptor has a bug, cleartext is forbidden, or the upload is missing. */
private fun Throwable.isMistake(): Boolean =
    this !is IOException || this is UnknownServiceException || this is FileNotFoundException

/** The errors of a host's other addresses are suppressed, and it may be only IPv6 that is down. */
private fun Throwable.isWithoutNetwork(): Boolean = (suppressed + this).all { error ->
    error.findCause<SocketException> { NO_NETWORK in it.message.orEmpty() } != null
}
