package caudao.internal

import org.slf4j.MDC

/** Before the name of each field, in logs and on spans. */
internal const val FIELD_PREFIX = "caudao."

/**
 * Gives a log line its fields, in a program that has SLF4J. `java.util.logging` has no place for
 * them: a record with parameters has its text read as a pattern.
 */
internal inline fun withMdc(fields: Map<String, Any?>, log: () -> Unit) {
    orElse(Unit) { Mdc.put(fields) }
    log()
    orElse(Unit) { Mdc.remove(fields.keys) }
}

internal object Mdc {
    private val isPresent = orElse(false) { MDC.getMDCAdapter() != null }

    fun put(fields: Map<String, Any?>) {
        if (isPresent) fields.forEach { (name, value) -> MDC.put(FIELD_PREFIX + name, "$value") }
    }

    fun remove(names: Set<String>) {
        if (isPresent) names.forEach { MDC.remove(FIELD_PREFIX + it) }
    }
}
