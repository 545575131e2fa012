@file:JvmName("Responses")

package caudao.okhttp

/** The former name. It is generic so that the present one wins where both are imported. */
@Deprecated("it serves every client now", ReplaceWith("caudao.isHttpFailure(result)"))
public fun <T> isHttpFailure(result: T): Boolean = caudao.isHttpFailure(result)
