package caudao.internal

import caudao.Event
import caudao.Subscription
import java.util.concurrent.CopyOnWriteArrayList
import java.util.function.Consumer

/** A breaker's listeners are [followedBy] those of its registry. */
internal class Listeners(private val followedBy: Listeners? = null) {
    private val entries = CopyOnWriteArrayList<Entry>()

    fun add(listener: Consumer<Event>): Subscription = Entry(listener).also(entries::add)

    fun dispatch(event: Event) {
        for (entry in entries) {
            logIfThrown("a listener", event.name) { entry.listener?.accept(event) }
        }
        followedBy?.dispatch(event)
    }

    private inner class Entry(@Volatile var listener: Consumer<Event>?) : Subscription {
        override fun close() {
            // An event that is being dispatched has its own copy of the list.
            listener = null
            entries.remove(this)
        }
    }
}
