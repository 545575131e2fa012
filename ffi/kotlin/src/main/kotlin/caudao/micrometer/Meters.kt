package caudao.micrometer

import caudao.Breaker
import caudao.ffi.NativeMetricKind
import caudao.ffi.metricSeries
import caudao.internal.Engine
import caudao.internal.NativeLibrary
import caudao.internal.Watcher
import caudao.internal.logIfThrown
import com.sun.jna.internal.Cleaner
import io.micrometer.core.instrument.FunctionCounter
import io.micrometer.core.instrument.Gauge
import io.micrometer.core.instrument.Meter
import io.micrometer.core.instrument.MeterRegistry
import io.micrometer.core.instrument.Tags
import io.micrometer.core.instrument.TimeGauge
import java.lang.ref.WeakReference
import java.util.WeakHashMap
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.TimeUnit
import java.util.function.ToDoubleFunction

/** Keeps one set of meters in [registry] for each name that a shown breaker has. */
internal class Meters(private val registry: MeterRegistry, private val keepsAlive: Boolean) :
    Watcher {
    // Micrometer would keep only the first meter of a name, so every binder shares this map.
    private val byName = synchronized(SHOWN) { SHOWN.getOrPut(registry, ::HashMap) }

    /** What removes each breaker, by its id. */
    private val removals = ConcurrentHashMap<Long, Cleaner.Cleanable>()

    override fun added(breaker: Breaker) {
        val (name, id) = breaker.name to breaker.engine.id
        val shown = Shown(WeakReference(breaker.engine), breaker.takeIf { keepsAlive })
        change(name) { it + shown }
        val remove = Runnable {
            removals.remove(id)
            change(name) { it - shown }
        }
        removals[id] = when {
            keepsAlive -> Cleaner.Cleanable(remove::run)
            else -> Cleaner.getCleaner().register(breaker, remove)
        }
    }

    override fun removed(breaker: Breaker) {
        removals[breaker.engine.id]?.clean()
    }

    private inline fun change(name: String, how: (List<Shown>) -> List<Shown>) {
        synchronized(byName) {
            val source = byName.getOrPut(name, ::Source)
            source.shown = how(source.shown)
            logIfThrown("Micrometer", name) {
                if (source.shown.isEmpty()) {
                    byName.remove(name)
                    source.meters.forEach(registry::remove)
                } else if (source.meters.isEmpty()) {
                    SERIES.indices.mapTo(source.meters) { register(name, source, it).id }
                }
            }
        }
    }

    private fun register(name: String, source: Source, index: Int): Meter {
        val series = SERIES[index]
        val label = series.label?.let { Tags.of(it, series.labelValue) }
        val tags = Tags.of("name", name).and(label)
        // Each monitoring system's convention puts the suffix and its own separator back.
        val meter = series.name.removeSuffix("_total").removeSuffix("_seconds").replace('_', '.')
        val value = ToDoubleFunction<Source> { it.read(index) }
        return when (series.kind) {
            NativeMetricKind.COUNTER -> FunctionCounter.builder(meter, source, value)
                .description(series.help).tags(tags).register(registry)
            NativeMetricKind.CENSUS -> Gauge.builder(meter, source, value)
                .description(series.help).tags(tags).register(registry)
            NativeMetricKind.SECONDS -> TimeGauge.builder(meter, source, TimeUnit.SECONDS, value)
                .description(series.help).tags(tags).register(registry)
        }
    }

    private class Shown(val engine: WeakReference<Engine>, val keptAlive: Breaker?)

    /** The breakers that share a name, and their meters. */
    private class Source {
        /** One that two binders show is here twice, until both have closed. */
        @Volatile
        var shown = emptyList<Shown>()
        val meters = mutableListOf<Meter.Id>()

        fun read(series: Int): Double {
            val engines = shown.mapNotNull { it.engine.get() }.distinct()
            return engines.firstOrNull()?.reading(engines, series) ?: Double.NaN
        }
    }

    private companion object {
        val SERIES by lazy { NativeLibrary.use { metricSeries() } }

        /** Meters hold their sources weakly, so this is also what keeps those alive. */
        val SHOWN = WeakHashMap<MeterRegistry, MutableMap<String, Source>>()
    }
}
