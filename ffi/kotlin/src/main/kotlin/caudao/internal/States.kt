package caudao.internal

import caudao.State
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.flow.FlowCollector
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.flow.filter
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.merge
import kotlinx.coroutines.withTimeoutOrNull
import kotlin.time.Duration
import kotlin.time.Duration.Companion.nanoseconds

/**
 * Each collector keeps its own timer, so a breaker needs no scope. A `MutableStateFlow` of the
 * state would not do: with no collector, its value would stay open after the period.
 */
internal class States(private val engine: Engine) : StateFlow<State> {
    private val wakeUps = MutableStateFlow(Any())

    init {
        engine.wakeStates = { wakeUps.value = Any() }
    }

    override val value: State get() = engine.state()

    override val replayCache: List<State> get() = listOf(value)

    override suspend fun collect(collector: FlowCollector<State>): Nothing {
        var emitted: State? = null
        while (true) {
            currentCoroutineContext().ensureActive()
            val signals = listOfNotNull(wakeUps.fromNow(), engine.clock?.advances?.fromNow())
            val state = value
            if (state != emitted) collector.emit(state)
            emitted = state
            val wait = engine.read { nextStateCheckNanos() }?.nanoseconds ?: Duration.INFINITE
            withTimeoutOrNull(wait) { signals.merge().first() }
        }
    }
}

/** Its values after the present one, however late they are collected. */
private fun StateFlow<Any>.fromNow() = value.let { seen -> filter { it !== seen } }
