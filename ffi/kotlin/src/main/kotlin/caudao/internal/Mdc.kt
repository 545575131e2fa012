package caudao.internal

import org.slf4j.MDC

/** Before the name of each field, in logs and on spans. */
internal const val FIELD_PREFIX = "caudao."

/**
 * A log line's fields, in a program that has SLF4J. `java.util.logging` has no place for them: a
 * record with parameters has its text read as a pattern.
 */
internal object Mdc {
    private val isPresent = orElse(false) { MDC.getMDCAdapter() != null }

    fun withFields(fields: Map<String, Any?>, log: () -> Unit) {
        if (!isPresent) return log()
        orElse(Unit) { fields.forEach { (name, value) -> MDC.put(FIELD_PREFIX + name, "$value") } }
        log()
        orElse(Unit) { fields.keys.forEach { MDC.remove(FIELD_PREFIX + it) } }
    }
}
