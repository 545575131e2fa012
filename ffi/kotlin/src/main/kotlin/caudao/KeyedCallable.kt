package caudao

/** Work for one key. Unlike Java's `Function`, it may throw a checked exception. */
public fun interface KeyedCallable<T> {
    /** Does the work against the service that [key] names. */
    @Throws(Exception::class)
    public fun call(key: String): T
}
