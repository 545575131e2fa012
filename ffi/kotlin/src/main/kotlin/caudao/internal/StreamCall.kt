package caudao.internal

import caudao.Permit
import java.lang.reflect.InvocationTargetException
import java.lang.reflect.Proxy
import java.util.Spliterator
import java.util.Spliterators
import java.util.stream.Stream
import java.util.stream.StreamSupport

/** A call that has returned a blocking stream, and is counted when that ends. */
internal class StreamCall(private val classifier: Classifier, private val permit: Permit) {
    private var hasAnswered = false

    fun follow(items: Iterator<*>): Iterator<*> = object : Iterator<Any?> {
        override fun hasNext(): Boolean =
            watching { items.hasNext() }.also { if (it) answered() else permit.success() }

        // At the end, the source's own `next` throws what it should.
        override fun next(): Any? = hasNext().let { watching { items.next() } }
    }

    /** For the model SDKs' [type] of response, an interface with `stream()` and `close()`. */
    fun follow(response: AutoCloseable, type: Class<*>): Any =
        Proxy.newProxyInstance(type.classLoader, arrayOf(type)) { proxy, method, arguments ->
            if (method.name == "equals") return@newProxyInstance proxy === arguments[0]
            if (method.name == "close") permit.close()
            val value = try {
                method.invoke(response, *arguments.orEmpty())
            } catch (wrapper: InvocationTargetException) {
                throw wrapper.targetException
            }
            if (value is Stream<*>) follow(value) else value
        }

    private fun follow(stream: Stream<*>): Stream<*> {
        val items = Spliterators.spliteratorUnknownSize(
            follow(stream.iterator()),
            Spliterator.ORDERED,
        )
        return StreamSupport.stream(items, false).onClose(permit::close).onClose(stream::close)
    }

    private fun answered() {
        if (!hasAnswered) permit.answered()
        hasAnswered = true
    }

    private inline fun <T> watching(read: () -> T): T = try {
        read()
    } catch (error: Throwable) {
        permit.report { classifier.threw(it, error, permit.began) }
        throw error
    }
}
