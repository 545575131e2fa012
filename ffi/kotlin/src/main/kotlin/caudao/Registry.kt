package caudao

import caudao.ffi.NativeEviction
import caudao.ffi.NativeOverride
import caudao.internal.Engine
import caudao.internal.Listeners
import caudao.internal.LiveBreakers
import caudao.internal.NO_RETRIES
import caudao.internal.NativeLibrary
import caudao.internal.Policy
import caudao.internal.Watcher
import caudao.internal.attempt
import caudao.internal.clock
import caudao.internal.clockChoice
import caudao.internal.nativeValueOf
import caudao.internal.runFailover
import caudao.internal.toNative
import java.util.concurrent.ConcurrentHashMap
import java.util.function.Consumer
import kotlin.time.Duration

/**
 * Makes a registry whose breakers have the options that [configure] sets.
 *
 * @throws IllegalArgumentException naming the option, the value and the rule that it breaks.
 */
@JvmSynthetic
public fun Registry(
    maxSize: Int? = null,
    overrides: Map<String, BreakerOptions> = emptyMap(),
    configure: BreakerOptions.() -> Unit,
): Registry = Registry(maxSize, BreakerOptions().apply(configure), overrides)

/**
 * One breaker for each key, such as a host or a tenant. All are made with the same options, over
 * which a key's `overrides` are laid.
 *
 * When it holds `maxSize` breakers (10,000 by default) it evicts a healthy one that has not been
 * used lately. One that is open, or failed within the last minute, goes only when no healthy one
 * is left. A forced one never goes, even if that takes the registry past its size.
 *
 * @throws IllegalArgumentException naming the option, the value and the rule that it breaks.
 */
public class Registry @JvmOverloads constructor(
    maxSize: Int? = null,
    options: BreakerOptions = BreakerOptions(),
    overrides: Map<String, BreakerOptions> = emptyMap(),
) : Iterable<Breaker> {
    /** Makes a registry of the default size. */
    public constructor(options: BreakerOptions) : this(null, options)

    private val overrides = overrides.mapValues { it.value.given.toMap() }
    private val eviction = NativeLibrary.use {
        val own = this.overrides.map { (key, its) ->
            NativeOverride(key, its.toNative(), its.clockChoice())
        }
        with(options.given) {
            NativeEviction(nativeValueOf(maxSize), toNative(), clockChoice(), own)
        }
    }
    private val breakers = ConcurrentHashMap<String, Breaker>()
    private val listeners = Listeners()

    // These two are used only under the lock of `eviction`.
    private var shared = options.given.toMap()
    private var watchers = emptyList<Watcher>()

    /** How many breakers it holds. */
    @get:JvmName("size")
    public val size: Int get() = breakers.size

    /**
     * The breaker named [key], made on first use.
     *
     * @throws IllegalArgumentException unless the key is 1 to 1,024 bytes long.
     */
    public operator fun get(key: String): Breaker =
        breakers[key]?.apply { engine.noteLookup() } ?: add(key)

    /**
     * Runs [block] under each key's breaker in turn, until one answers. It moves on wherever a
     * fallback would run. If every breaker rejects the call, the open ones are probed early.
     *
     * @param timeout cancels the attempt of one key.
     * @throws FailoverException if no key answers.
     * @throws IllegalArgumentException if there are no keys.
     */
    @JvmSynthetic
    public suspend fun <T> failover(
        keys: Iterable<String>,
        timeout: Duration? = null,
        block: suspend (key: String) -> T,
    ): T = runFailover(keys, Policy(timeout)) { key -> attempt(timeout) { block(key) } }

    /** As [failover], for [work] that blocks, and for Java. */
    @Throws(Exception::class)
    public fun <T> failoverBlocking(keys: Iterable<String>, work: KeyedCallable<T>): T =
        runFailover(keys, NO_RETRIES) { key -> runCatching { work.call(key) } }

    /** Goes through the breakers that it holds now, in no particular order. */
    override fun iterator(): Iterator<Breaker> = ArrayList(breakers.values).iterator()

    /**
     * Like [Breaker.onStateChange], for every breaker that the registry has made or will make.
     * Events of different breakers may arrive at once.
     */
    public fun onStateChange(listener: Consumer<Event>): Subscription {
        // Catching up first, so that the listener does not hear of changes from before its time.
        forEach { it.state }
        return listeners.add(listener)
    }

    /**
     * Changes the options that its breakers share, in those that it has and those to come. Each then
     * has what a new one of its key would get, so overrides stand, and a breaker's own changes go.
     *
     * @throws IllegalArgumentException if any key's options would be wrong, and then nothing changes.
     */
    public fun reconfigure(options: BreakerOptions) {
        forEach { it.state }
        synchronized(eviction) {
            with(options.given) {
                NativeLibrary.use { eviction.reconfigure(toNative(), clockChoice()) }
            }
            shared = shared + options.given
            forEach { it.adopt(givenFor(it.name)) }
        }
        // Listeners must not run under the lock.
        forEach { it.engine.change {} }
    }

    /** Changes the options that [configure] sets. */
    @JvmSynthetic
    public fun reconfigure(configure: BreakerOptions.() -> Unit): Unit =
        reconfigure(BreakerOptions().apply(configure))

    private fun givenFor(key: String) = overrides[key]?.let { shared + it } ?: shared

    override fun toString(): String = "Registry(size=$size)"

    private fun add(key: String): Breaker = synchronized(eviction) {
        breakers[key]?.let { addedMeanwhile -> return addedMeanwhile }
        val given = givenFor(key)
        given.clock?.catchUp()
        val (native, evicted) = NativeLibrary.use { eviction.add(key) }
        val gone = evicted.mapNotNull(breakers::remove).onEach(LiveBreakers::remove)
        val engine = Engine(key, native, Listeners(followedBy = listeners), given.clock)
        val breaker = Breaker(engine, given)
        breakers[key] = breaker
        for (watcher in watchers) {
            gone.forEach(watcher::removed)
            watcher.added(breaker)
        }
        breaker
    }

    /** Shows [watcher] the breakers that are here, and then each that comes or goes. */
    @JvmSynthetic
    internal fun watch(watcher: Watcher): Unit = synchronized(eviction) {
        watchers += watcher
        forEach(watcher::added)
    }

    /** Removes every breaker from [watcher], and shows it no more. */
    @JvmSynthetic
    internal fun unwatch(watcher: Watcher): Unit = synchronized(eviction) {
        watchers -= watcher
        forEach(watcher::removed)
    }
}
