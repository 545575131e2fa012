package bench

import caudao.Breaker
import caudao.BreakerOptions
import caudao.ManualClock
import com.netflix.concurrency.limits.Limit
import com.netflix.concurrency.limits.limit.Gradient2Limit
import com.netflix.concurrency.limits.limit.VegasLimit
import com.netflix.concurrency.limits.limiter.SimpleLimiter
import java.util.PriorityQueue
import java.util.Random
import kotlin.math.ln
import kotlin.time.Duration.Companion.nanoseconds

/** It works through its queue, even for callers who have left. Times are in seconds. */
private class Service(val workers: Int, val takes: Double, val load: Double, val timeout: Double)

private val SERVICES = listOf(
    Service(workers = 20, takes = 0.05, load = 2.0, timeout = 1.0),
    Service(workers = 4, takes = 0.02, load = 3.0, timeout = 1.0),
    Service(workers = 100, takes = 0.2, load = 1.5, timeout = 2.0),
)

/** Admits a call, and gives what to tell whether it was in time; or rejects it. */
private typealias Admit = () -> ((Boolean) -> Unit)?

private class Time {
    val clock = ManualClock()
    var nanos = 0L

    fun moveTo(seconds: Double) {
        val later = maxOf(nanos, (seconds * 1e9).toLong())
        clock.advance((later - nanos).nanoseconds)
        nanos = later
    }
}

private fun caudao(time: Time): Admit {
    val breaker = Breaker("bench") {
        maxConcurrent = BreakerOptions.AUTO
        clock = time.clock
    }
    return { breaker.tryAcquire()?.let { { ok -> if (ok) it.success() else it.failure() } } }
}

private fun netflix(limit: Limit, time: Time): Admit {
    val limiter = SimpleLimiter.newBuilder().limit(limit).nanoClock { time.nanos }.build<Unit>()
    return {
        limiter.acquire(Unit).orElse(null)?.let {
            { ok -> if (ok) it.onSuccess() else it.onDropped() }
        }
    }
}

/** Half a minute at 60% of its capacity, then a minute of overload: the goodput and the latency. */
private fun play(service: Service, seed: Long, guard: (Time) -> Admit): Pair<Double, Double> {
    val (time, random) = Time() to Random(seed)
    val (admit, capacity) = guard(time) to service.workers / service.takes
    val free = PriorityQueue(List(service.workers) { 0.0 })
    val running = PriorityQueue<Pair<Double, () -> Unit>>(compareBy { it.first })
    val latencies = mutableListOf<Double>()
    var now = 0.0
    while (now < 90) {
        now += -ln(1 - random.nextDouble()) / (capacity * if (now < 30) 0.6 else service.load)
        while (running.peek()?.let { it.first <= now } == true) {
            running.poll().let { (at, report) -> time.moveTo(at).also { report() } }
        }
        time.moveTo(now)
        val report = admit() ?: continue
        val end = maxOf(now, free.poll()) + service.takes * (0.5 + random.nextDouble())
        val inTime = end - now < service.timeout
        free += end
        running += minOf(end, now + service.timeout) to { report(inTime) }
        // By when it ends, or a long queue at the end would count as more than the capacity.
        if (inTime && end in 30.0..90.0) latencies += end - now
    }
    return latencies.size / (capacity * 60) to latencies.average()
}

/** Prints the share of an overloaded service's capacity that callers get, and their mean wait. */
fun reportOverload() {
    val guards = mapOf<String, (Time) -> Admit>(
        "caudao" to ::caudao,
        "Gradient2" to { netflix(Gradient2Limit.newDefault(), it) },
        "Vegas" to { netflix(VegasLimit.newDefault(), it) },
    )
    for (service in SERVICES) {
        val figures = guards.map { (name, guard) ->
            val (goodputs, latencies) = (0L..2).map { play(service, it, guard) }.unzip()
            "%s %.1f%% at %.0f ms".format(name, 100 * goodputs.average(), 1e3 * latencies.average())
        }
        println("${service.workers} workers at ${service.load}x: ${figures.joinToString()}")
    }
}
