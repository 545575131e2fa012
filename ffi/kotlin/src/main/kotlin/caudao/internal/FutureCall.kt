package caudao.internal

import caudao.Permit
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CompletionException
import java.util.concurrent.CompletionStage
import java.util.concurrent.ExecutionException
import java.util.concurrent.Executor
import java.util.concurrent.Future

/** A call that has returned a future, and is counted when that completes. */
internal class FutureCall(private val classifier: Classifier, private val permit: Permit) {
    /** Gives the future for the caller. */
    fun follow(stage: CompletionStage<*>): CompletionStage<*> {
        val wasDone = stage.isDone()

        @Suppress("UNCHECKED_CAST")
        val standIn = (stage as? CompletableFuture<Any?>)?.takeIf {
            stage.allowsStandIn() && !wasDone
        }?.let(::StandIn)
        stage.whenComplete { result, error ->
            try {
                if (error == null && !wasDone && isTimerThread()) {
                    permit.report { classifier.engine.finish(it, DEADLINE_PASSED) }
                } else {
                    completed(result, (error as? CompletionException)?.cause ?: error)
                }
            } finally {
                standIn?.copy(result, error)
            }
        }
        return standIn ?: stage
    }

    /** For Guava's futures, which are gRPC's, and for others that take a listener as they do. */
    fun follow(future: Future<*>, addListener: Path): Future<*> {
        val listener = Runnable {
            val result = runCatching(future::get)
            val error = result.exceptionOrNull()
            completed(result.getOrNull(), (error as? ExecutionException)?.cause ?: error)
        }
        addListener.call(future, arrayOf(listener, Executor(Runnable::run)))
        return future
    }

    private fun completed(result: Any?, error: Throwable?) = permit.report {
        if (error == null) {
            classifier.returnedValue(it, result, permit.began, policy = null, retried = 0)
        } else {
            classifier.threw(it, error, permit.began, CANCELLED.onlyIf(error.isCancellation()))
        }
    }
}

/** No caller can name the JDK's subclasses or ours, so none can tell them from a stand-in. */
internal fun CompletionStage<*>.allowsStandIn(): Boolean = this is StandIn ||
    this is AsyncCall<*> ||
    javaClass == CompletableFuture::class.java ||
    javaClass.name.startsWith("jdk.internal.")

/** A minimal stage throws when it is asked. */
internal fun CompletionStage<*>.isDone(): Boolean =
    this is CompletableFuture<*> && orElse(false) { isDone }

/** Nothing but its thread tells the value of `completeOnTimeout` from the service's. */
internal fun isTimerThread(): Boolean = Thread.currentThread().name.let {
    it == "CompletableFutureDelayScheduler" || it == "ForkJoinPool.commonPool-delayScheduler"
}

/**
 * What the caller waits on in place of [source]. A thread that waited on the source itself could
 * run its callbacks, and so hide which thread had completed it.
 */
private class StandIn(private val source: CompletableFuture<Any?>) : CompletableFuture<Any?>() {
    fun copy(value: Any?, error: Throwable?) {
        if (error == null) super.complete(value) else super.completeExceptionally(error)
    }

    override fun complete(value: Any?) = source.complete(value).also { if (it) copy(value, null) }

    override fun completeExceptionally(error: Throwable) =
        source.completeExceptionally(error).also { if (it) copy(null, error) }

    override fun cancel(mayInterrupt: Boolean) =
        source.cancel(mayInterrupt).also { if (it) super.cancel(mayInterrupt) }

    /** From Java 9 on this is an override, by which later stages can still cancel a request. */
    fun newIncompleteFuture(): CompletableFuture<*> =
        NEW_FUTURE?.read(source) as CompletableFuture<*>? ?: CompletableFuture<Any?>()

    private companion object {
        val NEW_FUTURE = Path(CompletableFuture::class.java).then("newIncompleteFuture")
    }
}
