package caudao.okhttp

import okhttp3.MediaType
import okhttp3.RequestBody
import okio.Buffer
import okio.BufferedSink
import okio.ForwardingSink
import okio.buffer
import java.io.IOException
import java.net.ProtocolException

/** A request's body that tells [call] if it was the source that failed, and not the connection. */
internal class Upload(private val body: RequestBody, private val call: GuardedCall) :
    RequestBody() {
    override fun contentType(): MediaType? = body.contentType()

    override fun contentLength(): Long = body.contentLength()

    override fun isOneShot(): Boolean = body.isOneShot()

    override fun writeTo(sink: BufferedSink) {
        val connection = Connection(sink)
        try {
            connection.buffer().also(body::writeTo).run { if (isOpen) emit() }
        } catch (error: IOException) {
            call.uploadFailed = !connection.broke
            throw error
        }
        // OkHttp is about to refuse a body whose length is not what it said.
        call.uploadFailed = contentLength().let { it != -1L && it != connection.written }
    }

    private class Connection(sink: BufferedSink) : ForwardingSink(sink) {
        var broke = false
        var written = 0L

        override fun write(source: Buffer, byteCount: Long) =
            watching { super.write(source, byteCount) }.also { written += byteCount }

        override fun flush() = watching { super.flush() }

        override fun close() = watching { super.close() }

        private inline fun watching(write: () -> Unit) = try {
            write()
        } catch (error: IOException) {
            // That one is OkHttp's refusal of a body whose length is wrong.
            if (error !is ProtocolException) broke = true
            throw error
        }
    }
}
