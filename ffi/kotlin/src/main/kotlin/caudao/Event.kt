package caudao

/** A change of state. */
public class Event internal constructor(
    /** The breaker's name. */
    public val name: String,
    /** The state before. */
    public val from: State,
    /** The state after. */
    public val to: State,
    /** Why it changed. */
    public val reason: Reason,
    /** The error that caused it, if any. A response comes in a [FailedResultException]. */
    public val error: Throwable?,
    /** Why the circuit opened, unless it is now closed. */
    public val explanation: Explanation?,
) {
    override fun toString(): String = "Event(name=$name, from=$from, to=$to, reason=$reason)"
}

/** A listener that has been added. */
public interface Subscription : AutoCloseable {
    /** Removes the listener. Closing again does nothing. */
    override fun close()
}
