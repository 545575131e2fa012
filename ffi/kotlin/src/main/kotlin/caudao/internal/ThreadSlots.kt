package caudao.internal

/** How many copies to keep of something that threads would otherwise wait for. */
internal const val THREAD_SLOTS = 8

/** Which copy is this thread's. Other threads may have the same. */
internal fun threadSlot(): Int = Thread.currentThread().id.toInt() and (THREAD_SLOTS - 1)
