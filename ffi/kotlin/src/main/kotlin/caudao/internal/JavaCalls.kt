package caudao.internal

import caudao.Breaker
import java.util.concurrent.Callable
import java.util.concurrent.CompletionStage
import java.util.concurrent.TimeUnit
import java.util.function.Function

// Java's blocking forms. Their fallback is an object, which unlike Kotlin's inlined one can be kept
// until a future fails.

/** The policy of a call that has only a fallback. */
internal val JAVA_FALLBACK: Policy = Policy(timeout = null, followsFutures = true)

/** An attempt that has returned a future, for an [AsyncCall] to go on with. */
internal class Unfinished(val stage: CompletionStage<*>, val ticket: Long, val retried: Int)

internal fun javaPolicy(retries: Int, retryDelay: Long, deadline: Long?, unit: TimeUnit) = Policy(
    timeout = null,
    retries,
    unit.toDuration(retryDelay),
    deadline?.let(unit::toDuration),
    followsFutures = true,
)

internal fun <T> Breaker.runForJava(
    policy: Policy,
    work: Callable<T>,
    fallback: Function<Throwable, T>?,
): T {
    require(policy.timeout == null) {
        "timeout cannot stop a call that blocks: set the client's own timeout, or use callAsync"
    }
    engine.check(policy)
    val outcome = runAttempts(policy, wait = ::sleepBeforeRetry) { runCatching(work::call) }
    return deliverToJava(outcome, policy, work::call, fallback)
}

@Suppress("UNCHECKED_CAST")
internal inline fun <T> Breaker.deliverToJava(
    outcome: Any?,
    policy: Policy,
    crossinline work: () -> T,
    fallback: Function<Throwable, T>?,
): T {
    if (outcome !is Unfinished) return deliver(outcome) { (fallback ?: throw it).apply(it) }
    val call = AsyncCall<Any?>(
        classifier,
        policy,
        work = { work() as CompletionStage<*> },
        fallback,
        fallbackGivesStage = true,
    )
    return call.apply { goOn(outcome) } as T
}
