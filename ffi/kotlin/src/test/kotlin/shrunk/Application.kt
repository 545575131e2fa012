package shrunk

import caudao.Breaker
import caudao.ManualClock
import caudao.Registry
import caudao.guardedBy
import caudao.isFailure
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.runBlocking
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

private class Refusal(val statusCode: Int) : Exception()

/** Crosses into the native library by every route, for a run after R8. */
fun main() = runBlocking {
    println(runCatching { Breaker("shrunk") { probes = 0 } }.exceptionOrNull()?.message)

    val time = ManualClock()
    val registry = Registry {
        consecutiveFailures = 2
        ignoreOn = { it is IllegalStateException }
        clock = time
    }
    val breaker = registry["shrunk"]
    registry["shrunk"].onStateChange { println("${it.from} -> ${it.to}: ${it.error?.message}") }
    runCatching { breaker.call { error("excused") } }
    breaker.call(timeout = 1.milliseconds, retries = 5, fallback = {}) { awaitCancellation() }
    println(breaker.call(fallback = { it.message }) { "ran" })

    time.advance(3.seconds)
    flowOf(1).guardedBy(breaker).collect {}
    breaker.acquire().success()
    runCatching { breaker.call { throw Refusal(404) } }
    println(isFailure(Refusal(503)))
    breaker.restoreState(breaker.exportState())
    val state = breaker.states.value
    with(breaker.stats()) {
        println("$state after $successes successes, $failures failures and $ignored ignored")
    }
}
