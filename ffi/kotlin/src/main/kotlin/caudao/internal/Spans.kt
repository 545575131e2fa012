package caudao.internal

import io.opentelemetry.api.common.Attributes
import io.opentelemetry.api.trace.Span

/** Adds an event to the active span, in a program that has OpenTelemetry's API. */
internal inline fun addSpanEvent(event: String, fields: () -> Map<String, Any?>) = orElse(Unit) {
    if (Spans.isRecording()) Spans.record(event, fields())
}

internal object Spans {
    private val isPresent = orElse(false) { Span.getInvalid() != null }

    fun isRecording(): Boolean = isPresent && Span.current().isRecording

    fun record(event: String, fields: Map<String, Any?>) {
        val attributes = Attributes.builder()
        for ((name, value) in fields) {
            when (value) {
                is String -> attributes.put(FIELD_PREFIX + name, value)
                is Boolean -> attributes.put(FIELD_PREFIX + name, value)
                is Int -> attributes.put(FIELD_PREFIX + name, value.toLong())
                is Double -> attributes.put(FIELD_PREFIX + name, value)
            }
        }
        Span.current().addEvent(event, attributes.build())
    }
}
