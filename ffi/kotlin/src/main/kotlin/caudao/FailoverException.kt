package caudao

import caudao.internal.typeName

/**
 * No key of a failover answered. Its cause is the last error that is not a rejection, or else the
 * last rejection, so [isRejection] is true of it only if all of them are rejections.
 */
public class FailoverException internal constructor(
    /** Each key's error, in the order of the keys. */
    public val errors: Map<String, Throwable>,
) : RuntimeException(
    // The errors' own messages may quote a request, or a secret.
    errors.entries.joinToString(prefix = "no key answered: ") { (key, error) ->
        "$key (${error.typeName()})"
    },
    errors.values.run { lastOrNull { !it.isRejection() } ?: last() },
)
