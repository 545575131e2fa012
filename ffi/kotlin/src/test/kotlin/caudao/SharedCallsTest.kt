package caudao

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.take
import kotlinx.coroutines.launch
import kotlinx.coroutines.test.TestScope
import kotlinx.coroutines.test.runTest
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import org.junit.jupiter.api.DynamicTest
import org.junit.jupiter.api.TestFactory
import java.util.concurrent.Callable
import java.util.concurrent.CancellationException
import java.util.concurrent.CompletableFuture
import java.util.function.Function
import kotlin.test.assertEquals
import kotlin.test.assertSame
import kotlin.test.fail
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds
import kotlin.time.toJavaDuration

/** Replays `tests/calls`, or the folder in `CAUDAO_CALLS`, in each style of calling. */
class SharedCallsTest {
    @TestFactory
    fun `every case holds`(): List<DynamicTest> =
        replaying(System.getenv("CAUDAO_CALLS") ?: "../../tests/calls") { case ->
            val picked = case["style"]?.let { Style.entries[it.text.toInt() % Style.entries.size] }
            for (style in picked?.let(::listOf) ?: Style.entries) {
                runTest { CallReplay(case, style, this).run() }
            }
        }
}

/** A call that a style cannot express is made as [SUSPENDING], which can express them all. */
private enum class Style(val retries: Boolean = false, val fallsBack: Boolean = true) {
    SUSPENDING(retries = true),
    BLOCKING(retries = true),
    INLINE,
    JAVA,
    FUTURE(fallsBack = false),
    ASYNC(retries = true),
}

internal class Tagged(val tag: String, cause: Throwable? = null) : Exception(tag, cause) {
    val statusCode: Int? = tag.substringBefore('<').toIntOrNull()
}

private fun causeIn(tag: String): Tagged? =
    if ('<' in tag) tag.substringAfter('<').let { Tagged(it, causeIn(it)) } else null

private fun split(script: String) = script.substringBefore(':') to script.substringAfter(':', "")

private class CallReplay(
    private val case: JsonObject,
    private val style: Style,
    private val scope: TestScope,
) {
    private val time = ManualClock()
    private val breaker = Breaker("service", optionsOf(case).clock(time).apply { addHooks() })
    private val other = Breaker("other").apply { forceOpen() }
    private val subscriptions = mutableMapOf<String, Subscription>()
    private val heard = mutableListOf<String>()
    private var lastThrown: Tagged? = null

    suspend fun run() {
        for (step in case["steps"]!!.jsonArray.map { it.jsonObject }) {
            runCatching { take(step) }.onFailure { fail("${case["name"]}, $style, $step: $it", it) }
        }
    }

    private suspend fun take(step: JsonObject) {
        when (step["do"].text) {
            "call" -> assertEquals(step["gives"].text, outcome { call(step) })
            "stream" -> assertEquals(step["gives"].text, outcome { stream(step) })
            "listen" -> listen(step["listener"].text, step["then"]?.text.orEmpty())
            "unlisten" -> subscriptions.remove(step["listener"].text)?.close()
            "heard" -> assertEquals(step["events"].texts, heard).also { heard.clear() }
            "trip" -> breaker.trip()
            "reset" -> breaker.reset()
            "advance" -> time.advance(step["seconds"].duration!!)
            "expect" -> breaker.expect(step)
            else -> fail("unknown step")
        }
    }

    private fun BreakerOptions.addHooks() {
        fun matcher(tags: List<String>) = { subject: Any? ->
            val tag = (subject as? Tagged)?.tag ?: split("$subject").second
            check(tag != "poison")
            tag in tags
        }
        for ((hook, value) in case["hooks"]?.jsonObject.orEmpty()) {
            val matches = (value as? JsonArray)?.let { matcher(it.texts) }
            when (hook) {
                "ignore_on" -> ignoreOn = matches
                "success_on" -> successOn = matches
                "failure_on" -> failureOn = matches
                "failure_on_result" -> failureOnResult = matches
                "retry_after" -> retryAfter = { value.text.toDouble().seconds }
                else -> fail("unknown hook $hook")
            }
        }
    }

    private fun listen(name: String, then: String) {
        val (action, target) = split(then)
        subscriptions[name] = breaker.onStateChange { event ->
            heard += "$name:${event.to}"
            when (action) {
                "throws" -> error("in a listener")
                "removes" -> subscriptions.remove(target)?.close()
                "adds" -> if (target !in subscriptions) listen(target, "")
                "resets" -> if (event.to == State.OPEN) breaker.reset()
            }
        }
    }

    /** Runs [work] in a coroutine of its own, which it may cancel. */
    private suspend fun outcome(work: suspend () -> String): String {
        var result: Result<String>? = null
        scope.launch { result = runCatching { work() } }.join()
        return result!!.getOrElse(::describe)
    }

    private fun describe(error: Throwable): String = when (error) {
        is Tagged -> "error:${error.tag}".also { assertSame(lastThrown, error) }
        is RejectedException -> "rejection"
        is CallTimeoutException -> "timeout"
        is CancellationException -> "cancellation"
        else -> throw error
    }

    private fun fallback(error: Throwable) =
        "fallback:${(error as? FailedResultException)?.result ?: describe(error)}"

    private fun throwTagged(tag: String, cause: Throwable? = causeIn(tag)): Nothing =
        throw Tagged(tag, cause).also { lastThrown = it }

    private suspend fun call(step: JsonObject): String {
        val scripts = step["attempts"].texts
        val retries = step["retries"].given?.int ?: 0
        val timeout = 1.seconds.takeIf { step["timeout"].given?.boolean == true }
        val spare = ::fallback.takeIf { step["fallback"].given?.boolean == true }
        val deadline = step["deadline"].duration
        val fits = timeout == null &&
            (deadline == null || style.retries && "hangs" !in scripts) &&
            (retries == 0 || style.retries) &&
            (spare == null || style.fallsBack)
        var ran = 0
        val work = { attempt(scripts[ran++]) }
        try {
            return when (if (fits) style else Style.SUSPENDING) {
                Style.SUSPENDING -> {
                    val suspending: suspend (Throwable) -> String = { fallback(it) }
                    val standIn = spare?.let { suspending }
                    breaker.call(timeout, retries, Duration.ZERO, standIn, deadline) {
                        suspendingAttempt(scripts[ran++])
                    }
                }
                Style.BLOCKING -> breaker.callBlocking(
                    retries,
                    Duration.ZERO,
                    spare,
                    deadline,
                    work,
                )
                Style.INLINE -> if (spare == null) breaker.call(work) else breaker.call(spare, work)
                Style.JAVA -> when (spare) {
                    null -> breaker.call(Callable(work))
                    else -> breaker.call(Callable(work), ::fallback)
                }
                Style.FUTURE -> {
                    val future = breaker.call { CompletableFuture<String>() }
                    runCatching(work).onSuccess(future::complete)
                        .onFailure(future::completeExceptionally)
                        .getOrThrow()
                }
                Style.ASYNC -> {
                    val policy = CallPolicy().retries(retries).retryDelay(java.time.Duration.ZERO)
                    breaker.callAsync(
                        deadline?.let { policy.deadline(it.toJavaDuration()) } ?: policy,
                        { CompletableFuture.completedFuture(work()) },
                        spare?.let { Function(it) },
                    ).handle { value, error -> runCatching { value ?: throw error } }
                        .join().getOrThrow()
                }
            }
        } finally {
            assertEquals(scripts.size, ran, "attempts")
        }
    }

    private fun attempt(script: String): String {
        val (action, detail) = split(script)
        return when (action) {
            "returns" -> "value:$detail"
            "throws" -> throwTagged(detail)
            "rejected" -> (1..detail.toInt()).fold({ other.call { "" } }) { inner, _ ->
                { runCatching(inner).getOrElse { throwTagged("outer", it) } }
            }()
            "rejected by self" -> breaker.call { "" }
            "cancelled" -> {
                time.advance(detail.toDouble().seconds)
                throw CancellationException()
            }
            else -> fail("unknown attempt $script")
        }
    }

    private suspend fun suspendingAttempt(script: String): String = when (split(script).first) {
        "hangs" -> awaitCancellation()
        "outlives its timeout" -> runCatching { awaitCancellation() }.getOrElse { "value:late" }
        "cancelled" -> {
            time.advance(split(script).second.toDouble().seconds)
            currentCoroutineContext().cancel()
            awaitCancellation()
        }
        else -> attempt(script)
    }

    private suspend fun stream(step: JsonObject): String {
        val count = step["items"].given!!.int
        val (then, tag) = split(step["then"].text)
        val source = flow {
            repeat(count) { emit("value:a") }
            if (then == "throws") throwTagged(tag)
            if (then != "ends") awaitCancellation()
        }
        val guarded = when (step["fallback"].given?.boolean) {
            true -> source.guardedBy(breaker) { emit(fallback(it)) }
            else -> source.guardedBy(breaker)
        }
        val items = mutableListOf<String>()
        (if (then == "is closed") guarded.take(count) else guarded).collect {
            items += it
            if (then == "is thrown into" && items.size == count) throwTagged("reader")
        }
        return items.find { it.startsWith("fallback") } ?: "items:${items.size}"
    }
}
