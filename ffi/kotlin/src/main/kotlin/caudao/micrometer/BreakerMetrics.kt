package caudao.micrometer

import caudao.Breaker
import caudao.Registry
import caudao.internal.LiveBreakers
import io.micrometer.core.instrument.MeterRegistry
import io.micrometer.core.instrument.binder.MeterBinder

/**
 * Shows breakers in Micrometer. Their values are read when they are scraped, so calls pay nothing.
 * Breakers that share a name add up, and a registry's meters come and go with its breakers.
 */
public class BreakerMetrics private constructor(
    private val breakers: List<Breaker>,
    private val registries: List<Registry>,
    private val showsAll: Boolean = false,
) : MeterBinder,
    AutoCloseable {
    /** Shows every live breaker, now and later, and keeps none alive. */
    public constructor() : this(emptyList(), emptyList(), showsAll = true)

    /** Shows these breakers. */
    public constructor(vararg breakers: Breaker) : this(breakers.distinct(), emptyList())

    /** Shows the breakers that this registry holds, now and later. */
    public constructor(registry: Registry) : this(emptyList(), listOf(registry))

    private val boundTo = mutableListOf<Meters>()

    @Synchronized
    override fun bindTo(registry: MeterRegistry) {
        val meters = Meters(registry, keepsAlive = !showsAll).also(boundTo::add)
        if (showsAll) LiveBreakers.watch(meters)
        breakers.forEach(meters::added)
        registries.forEach { it.watch(meters) }
    }

    /** Removes the meters, and lets go of the breakers. */
    @Synchronized
    override fun close() {
        for (meters in boundTo) {
            if (showsAll) LiveBreakers.unwatch(meters)
            breakers.forEach(meters::removed)
            registries.forEach { it.unwatch(meters) }
        }
        boundTo.clear()
    }
}
