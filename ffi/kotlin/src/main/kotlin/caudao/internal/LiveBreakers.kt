package caudao.internal

import caudao.Breaker
import java.util.Collections
import java.util.WeakHashMap

/** It is called under a lock, and must not throw. */
internal interface Watcher {
    fun added(breaker: Breaker)

    fun removed(breaker: Breaker)
}

/** Every breaker that has been neither collected nor evicted. Watchers hear only of evictions. */
internal object LiveBreakers {
    private val breakers = Collections.newSetFromMap(WeakHashMap<Breaker, Boolean>())
    private var watchers = emptyList<Watcher>()

    fun list(): List<Breaker> = synchronized(this) { ArrayList(breakers) }.sortedBy { it.engine.id }

    @Synchronized
    fun add(breaker: Breaker) {
        breakers += breaker
        watchers.forEach { it.added(breaker) }
    }

    @Synchronized
    fun remove(breaker: Breaker) {
        breakers -= breaker
        watchers.forEach { it.removed(breaker) }
    }

    @Synchronized
    fun watch(watcher: Watcher) {
        watchers += watcher
        list().forEach(watcher::added)
    }

    @Synchronized
    fun unwatch(watcher: Watcher) {
        watchers -= watcher
        list().forEach(watcher::removed)
    }
}
