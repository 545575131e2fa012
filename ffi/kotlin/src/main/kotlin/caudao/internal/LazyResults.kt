package caudao.internal

import caudao.Permit
import kotlinx.coroutines.Job
import kotlinx.coroutines.flow.Flow
import java.util.concurrent.CompletionStage
import java.util.concurrent.Executor
import java.util.concurrent.Future

/** What to do with one kind of result whose work is still to come. */
internal fun interface LazyKind {
    /** Takes over [ticket], and gives the value for the caller. */
    fun follow(result: Any, classifier: Classifier, ticket: Long, isPlainCall: Boolean): Any
}

/** Recognizes a result whose work is still to come, so that it is never taken for a success. */
internal class LazyResults {
    /**
     * Classes known to be plain. A healthy call takes 33 ns with this, and 136 ns if it rules out
     * each interface. A slot is written once, so threads do not fight over it.
     */
    private val plain = arrayOfNulls<Class<*>>(SLOTS)

    /** Null for a plain value. */
    fun kindOf(result: Any?): LazyKind? {
        val type = (result ?: return null).javaClass
        val slot = type.hashCode() and (SLOTS - 1)
        return if (plain[slot] === type) null else lookUp(type, slot)
    }

    private fun lookUp(type: Class<*>, slot: Int): LazyKind? {
        val kind = KINDS[type].firstOrNull()
        if (kind == null && plain[slot] == null) plain[slot] = type
        return kind
    }

    private companion object {
        const val SLOTS = 16
        const val WAIT = "wait for its result inside the call"

        val KINDS = ClassCache { type -> listOfNotNull(kindOf(type)) }

        fun kindOf(type: Class<*>): LazyKind? = when {
            Flow::class.java.isAssignableFrom(type) -> refused("use flow.guardedBy(breaker)")
            CompletionStage::class.java.isAssignableFrom(type) ->
                future { stage -> follow(stage as CompletionStage<*>) }
            Future::class.java.isAssignableFrom(type) ->
                Path(type).then("addListener", Runnable::class.java, Executor::class.java)
                    ?.let { addListener -> future { follow(it as Future<*>, addListener) } }
                    ?: refused(WAIT)
            Job::class.java.isAssignableFrom(type) -> refused(WAIT)
            else -> type.ancestors().firstNotNullOfOrNull(::kindByName)
        }

        fun kindByName(type: Class<*>): LazyKind? = when (type.name) {
            "io.grpc.stub.ClientCalls\$BlockingResponseStream" ->
                stream { follow(it as Iterator<*>) }
            "com.openai.core.http.StreamResponse", "com.anthropic.core.http.StreamResponse" ->
                stream { follow(it as AutoCloseable, type) }
            "okhttp3.Call", "retrofit2.Call", "io.ktor.client.statement.HttpStatement" ->
                refused("execute it inside the call")
            "java.util.concurrent.Flow\$Publisher",
            "org.reactivestreams.Publisher",
            "io.reactivex.rxjava3.core.CompletableSource",
            "io.reactivex.rxjava3.core.MaybeSource",
            "io.reactivex.rxjava3.core.ObservableSource",
            "io.reactivex.rxjava3.core.SingleSource",
            "io.grpc.stub.BlockingClientCall",
            "io.grpc.stub.ClientCallStreamObserver",
            "com.openai.core.http.AsyncStreamResponse",
            "com.anthropic.core.http.AsyncStreamResponse",
            -> refused("$WAIT, or report it with a permit")
            else -> null
        }

        fun refused(advice: String) = LazyKind { result, classifier, ticket, _ ->
            classifier.engine.finish(ticket, CALLERS_MISTAKE)
            val type = result.javaClass.name
            throw IllegalArgumentException("a breaker cannot see how a $type ends: $advice")
        }

        fun future(follow: FutureCall.(Any) -> Any): LazyKind {
            val refusal = refused("$WAIT, or use callAsync")
            return LazyKind { result, classifier, ticket, isPlainCall ->
                if (!isPlainCall) refusal.follow(result, classifier, ticket, false)
                // Without a slot to free, a future that never completes is left to count as a hang.
                val permit = Permit(classifier.engine, ticket, ticket and HOLDS_SLOT != 0L)
                FutureCall(classifier, permit).follow(result)
            }
        }

        fun stream(follow: StreamCall.(Any) -> Any) = LazyKind { result, classifier, ticket, _ ->
            StreamCall(classifier, Permit(classifier.engine, ticket)).follow(result)
        }
    }
}
