package caudao.okhttp

import caudao.Breaker
import caudao.RejectedException
import caudao.ffi.NativeEnding
import caudao.internal.findCause
import caudao.internal.logIfThrown
import caudao.internal.responseHint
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

    /** A service that sends the caller to another has answered, whatever the other does. */
    fun movedAway() = permit.success()

    /** Gives the response for the caller. */
    fun received(response: Response): Response {
        when {
            response.networkResponse == null && response.cacheResponse != null -> permit.ignore()
            isHttpFailure(response) -> {
                val hint = responseHint(response)
                permit.report { breaker.engine.finish(it, NativeEnding.FAILURE, hint) }
            }
            response.code == SWITCHING_PROTOCOLS || response.body.contentLength() == 0L ->
                permit.success()
            else -> return followed(response)
        }
        return response
    }

    /** Gives the error for the caller. */
    fun threw(error: Throwable): Throwable {
        when {
            error is RejectedException -> permit.report { breaker.judge.raised(it, error) }
            // The caller's own mistakes, and those of other interceptors.
            error !is IOException || error.isLocal() -> permit.ignore()
            call.isCanceled() && error !is InterruptedIOException -> return cancelled(error)
            isOffline(error) -> permit.ignore()
            else -> permit.report { breaker.judge.raised(it, error) }
        }
        return error
    }

    /**
     * `callTimeout` cancels the call, and OkHttp says so only once the interceptors have returned.
     * Asking the timer uses up its answer, so the error that OkHttp would make is made here.
     */
    private fun cancelled(error: IOException): Throwable {
        val timedOut = (call.timeout() as? AsyncTimeout)?.exit() == true
        if (timedOut) return threw(InterruptedIOException("timeout").initCause(error))
        permit.cancelled()
        return error
    }

    private fun isOffline(error: IOException): Boolean = isOffline != null &&
        logIfThrown("isOffline", breaker.name) { isOffline.test(error) } ?: true

    private fun followed(response: Response): Response {
        permit.answeredAlone()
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

/** How the system words `ENETUNREACH` and `ENETDOWN`, for which Java has no types. */
private val NO_NETWORK = Regex("Network is (unreachable|down)")

/** Whether cleartext is forbidden, the file to upload is missing, or the device has no network. */
private fun IOException.isLocal(): Boolean = this is UnknownServiceException ||
    this is FileNotFoundException ||
    // The errors of a host's other addresses are suppressed, and it may be only IPv6 that is down.
    (hasNoNetwork() && suppressed.all { it.hasNoNetwork() })

private fun Throwable.hasNoNetwork(): Boolean =
    findCause<SocketException> { NO_NETWORK in it.message.orEmpty() } != null
