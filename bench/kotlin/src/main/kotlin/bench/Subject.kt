package bench

import caudao.Breaker
import caudao.BreakerOptions
import caudao.Registry
import caudao.guardedBy
import com.netflix.concurrency.limits.limiter.SimpleLimiter
import com.sun.jna.internal.Cleaner
import io.github.resilience4j.bulkhead.Bulkhead
import io.github.resilience4j.circuitbreaker.CircuitBreaker
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig.SlidingWindowType
import io.github.resilience4j.circuitbreaker.CircuitBreakerRegistry
import io.github.resilience4j.kotlin.circuitbreaker.circuitBreaker
import io.github.resilience4j.kotlin.circuitbreaker.executeSuspendFunction
import io.github.resilience4j.kotlin.timelimiter.executeSuspendFunction
import io.github.resilience4j.retry.Retry
import io.github.resilience4j.timelimiter.TimeLimiter
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.single
import kotlinx.coroutines.withTimeout
import java.io.IOException
import java.sql.SQLException
import java.util.concurrent.Callable
import java.util.concurrent.ConcurrentHashMap
import java.util.logging.Level
import java.util.logging.Logger
import java.util.zip.Adler32
import kotlin.coroutines.Continuation
import kotlin.coroutines.EmptyCoroutineContext
import kotlin.coroutines.intrinsics.startCoroutineUninterceptedOrReturn
import kotlin.time.Duration.Companion.days
import kotlin.time.Duration.Companion.seconds
import kotlin.time.toJavaDuration

fun interface Subject {
    fun run(): Any?
}

// Not a constant, so the JIT knows neither the value nor its class.
private var answer: Any = "42"

/** Opening 10,000 circuits would log as many lines. */
private val quiet = Logger.getLogger("caudao").apply { level = Level.OFF }
private var down: Exception = IOException()

/** An error that nothing recognizes. */
private val bug = IllegalStateException()
private val KEYS = listOf("primary", "spare")

class HttpError(val statusCode: Int, val headers: Map<String, List<String>>) : Exception()

/** Errors in which there is a status or a code to look up. */
private val KNOWN_ERRORS = mapOf(
    "http-failure" to RuntimeException(HttpError(503, mapOf("Server" to listOf("bench")))),
    "sql-failure" to SQLException("down", "08006", IOException()),
)

private fun work(): Any = answer

private fun fail(): Any = throw down

private fun ours(configure: BreakerOptions.() -> Unit = {}) = Breaker("bench", configure)

/** It learns its service from successes that are spread over ten seconds. */
private fun Subject.learnt() = apply {
    repeat(10_000) { run() }
    Thread.sleep(10_000)
}

/** By default it opens on five failures out of the last five, as a new breaker of ours does. */
private fun theirs(configure: CircuitBreakerConfig.Builder.() -> Unit = {}) = CircuitBreaker.of(
    "bench",
    CircuitBreakerConfig.custom()
        .slidingWindow(5, 5, SlidingWindowType.COUNT_BASED)
        .failureRateThreshold(100f)
        .waitDurationInOpenState(1.days.toJavaDuration())
        .apply(configure)
        .build(),
)

private fun suspending(call: suspend () -> Any?): Subject {
    val neverResumed = Continuation<Any?>(EmptyCoroutineContext) { error("it suspended") }
    return Subject { call.startCoroutineUninterceptedOrReturn(neverResumed) }
}

private fun plain(breaker: Breaker) = Subject { breaker.call { work() } }

private fun plain(breaker: CircuitBreaker) = Subject { breaker.executeSupplier(::work) }

internal fun caught(subject: Subject) = Subject { runCatching(subject::run).exceptionOrNull() }

/** A failure, and then a success that keeps the circuit closed. */
private fun failing(failure: Subject, success: Subject) =
    Subject { runCatching(failure::run).exceptionOrNull().also { success.run() } }

private fun failing(breaker: Breaker) = failing({ breaker.call { fail() } }, plain(breaker))

private fun failing(breaker: CircuitBreaker) =
    failing({ breaker.executeSupplier(::fail) }, plain(breaker))

internal inline fun <T> cycling(items: Array<T>, crossinline use: (T) -> Any?): Subject {
    var next = 0
    return Subject {
        next = if (next + 1 < items.size) next + 1 else 0
        use(items[next])
    }
}

private fun inTurn(make: () -> Subject) = cycling(Array(10_000) { make() }) { it.run() }

private val items = flow { emit(work()) }

private fun collected(flow: Flow<Any>) = suspending { flow.single() }

private inline fun byKey(count: Int, crossinline use: (String) -> Any): Subject =
    cycling(Array(count) { "https://host-$it.example:443" }, use)

internal fun theirRegistry(configure: CircuitBreakerConfig.Builder.() -> Unit = {}) =
    CircuitBreakerRegistry.of(theirs(configure).circuitBreakerConfig)

fun subject(path: String, library: String): Subject = when {
    path.startsWith("okhttp") -> requests(path, library)
    path in KNOWN_ERRORS -> subject("failure", library).also { down = KNOWN_ERRORS.getValue(path) }
    library == "caudao" && ("rejection" in path || "window" in path) -> caudao(path)
    library == "caudao" -> caudao(path).learnt()
    library == "Resilience4j" -> resilience4j(path)
    library == "floor" -> floor(path)
    else -> bare(path)
}

/** The JDK does this in a native method of a few instructions. */
internal fun crossJni() = Adler32().apply { update(1) }.value

/** The part of a path that caudao cannot do without, done with no breaker. */
private fun floor(path: String): Subject = when (path) {
    "healthy" -> Subject { crossJni().let { start -> work().takeIf { crossJni() >= start } } }
    "slow-call" -> Subject {
        val start = crossJni() + System.nanoTime()
        work().takeIf { crossJni() + System.nanoTime() >= start }
    }
    "timeout" -> suspending { withTimeout(1.seconds) { work() } }
    // Only a cleaner can end a permit that is collected unreported.
    "permit" -> Subject { Cleaner.getCleaner().register(Any()) {}.run { work().also { clean() } } }
    "look-up" -> ConcurrentHashMap<String, Any>().let { map ->
        byKey(1) { key -> map.getOrPut(key, ::work).also { crossJni() } }
    }
    else -> error("no floor for $path")
}

private fun bare(path: String): Subject = when (path) {
    "flow" -> collected(items)
    "look-up" -> byKey(1) { it }
    "10000-keys" -> byKey(10_000) { work() }
    else -> Subject(::work)
}

private fun caudao(path: String): Subject = when (path) {
    "healthy" -> plain(ours())
    "suspend" -> ours().let { suspending { it.call { work() } } }
    "count-window" -> plain(ours { failureRate(0.5).windowCalls(100) })
    "time-window" -> plain(ours { failureRate = 0.5 })
    "slow-call" -> plain(ours { slowCall = 5.seconds })
    "bulkhead" -> plain(ours { maxConcurrent = 25 })
    "auto" -> plain(ours { maxConcurrent = BreakerOptions.AUTO })
    "timeout" -> ours().let { suspending { it.call(timeout = 1.seconds) { work() } } }
    "permit" -> ours().let { breaker ->
        Subject { breaker.acquire().run { work().also { success() } } }
    }
    "java" -> ours().let { breaker -> Subject { breaker.call(Callable(::work)) } }
    "huge-window" -> plain(ours { failureRate(0.5).windowCalls(1_000_000) })
    "retries" -> ours().let { breaker -> Subject { breaker.callBlocking(retries = 2) { work() } } }
    "flow" -> collected(items.guardedBy(ours()))
    "look-up" -> Registry().let { registry -> byKey(1) { registry[it] } }
    "10000-keys" -> Registry().let { registry -> byKey(10_000) { registry[it].call { work() } } }
    "10000-breakers" -> inTurn { plain(ours()) }
    "suspend-failure" -> ours().let {
        failing(suspending { it.call { fail() } }, suspending { it.call { work() } })
    }
    "suspend-rejection" -> ours { openFor = 1.days }.apply { trip() }
        .let { caught(suspending { it.call { work() } }) }
    "rejection" -> caught(plain(ours { openFor = 1.days }.apply { trip() }))
    "failure" -> failing(ours())
    "fallback" -> ours().let { failing({ it.call(fallback = { 0 }) { throw bug } }, plain(it)) }
    "failover" -> Registry().let { registry ->
        Subject { registry.failoverBlocking(KEYS) { work() } }
    }
    "huge-failure" -> failing(ours { failureRate(1.0).windowCalls(1_000_000).minCalls(1000) })
    "10000-failures" -> inTurn { failing(ours()) }
    "10000-rejections" -> inTurn { caudao("rejection") }
    else -> error("unknown path $path")
}

private fun resilience4j(path: String): Subject = when (path) {
    "healthy" -> plain(theirs())
    "suspend" -> theirs().let { suspending { it.executeSuspendFunction { work() } } }
    "count-window" -> plain(rate(100, SlidingWindowType.COUNT_BASED))
    "time-window" -> plain(rate(10, SlidingWindowType.TIME_BASED))
    "slow-call" -> plain(theirs { slowCallDurationThreshold(5.seconds.toJavaDuration()) })
    "auto" -> SimpleLimiter.newBuilder().build<Unit>().let { limiter ->
        Subject { limiter.acquire(Unit).get().run { work().also { onSuccess() } } }
    }
    "bulkhead" -> {
        val (breaker, bulkhead) = theirs() to Bulkhead.ofDefaults("bench")
        Subject { breaker.executeSupplier { bulkhead.executeSupplier(::work) } }
    }
    "timeout" -> {
        val (breaker, limiter) = theirs() to TimeLimiter.of(1.seconds.toJavaDuration())
        suspending {
            breaker.executeSuspendFunction { limiter.executeSuspendFunction { work() } }
        }
    }
    "permit" -> theirs().let { breaker ->
        Subject {
            breaker.acquirePermission()
            val start = breaker.currentTimestamp
            work().also {
                breaker.onSuccess(breaker.currentTimestamp - start, breaker.timestampUnit)
            }
        }
    }
    "java" -> theirs().let { breaker -> Subject { breaker.executeCallable(::work) } }
    "huge-window" -> plain(rate(1_000_000, SlidingWindowType.COUNT_BASED))
    "retries" -> {
        val (breaker, retry) = theirs() to Retry.ofDefaults("bench")
        Subject { retry.executeSupplier { breaker.executeSupplier(::work) } }
    }
    "flow" -> collected(items.circuitBreaker(theirs()))
    "look-up" -> theirRegistry().let { registry -> byKey(1) { registry.circuitBreaker(it) } }
    "10000-keys" -> theirRegistry().let { registry ->
        byKey(10_000) { registry.circuitBreaker(it).executeSupplier(::work) }
    }
    "10000-breakers" -> inTurn { plain(theirs()) }
    "suspend-failure" -> theirs().let {
        val failure = suspending { it.executeSuspendFunction { fail() } }
        failing(failure, suspending { it.executeSuspendFunction { work() } })
    }
    "suspend-rejection" -> theirs().apply { transitionToOpenState() }
        .let { caught(suspending { it.executeSuspendFunction { work() } }) }
    "rejection" -> caught(plain(theirs().apply { transitionToOpenState() }))
    "failure" -> failing(theirs())
    "fallback" -> theirs().let { failing({ it.executeSupplier { throw bug } }, plain(it)) }
    "failover" -> theirRegistry().let { registry ->
        Subject { KEYS.firstNotNullOf { registry.circuitBreaker(it).executeSupplier(::work) } }
    }
    "huge-failure" -> failing(
        theirs {
            slidingWindow(1_000_000, 1000, SlidingWindowType.COUNT_BASED)
        },
    )
    "10000-failures" -> inTurn { failing(theirs()) }
    "10000-rejections" -> inTurn { resilience4j("rejection") }
    else -> error("unknown path $path")
}

private fun rate(size: Int, type: SlidingWindowType) =
    theirs { slidingWindow(size, 10, type).failureRateThreshold(50f) }
