package caudao.internal

import caudao.Event
import caudao.RejectReason
import io.opentelemetry.api.common.Attributes
import io.opentelemetry.api.common.AttributesBuilder
import io.opentelemetry.api.trace.Span

/** Adds events to the active span, in a program that has OpenTelemetry's API. */
internal object Spans {
    private val isPresent = orElse(false) { Span.getInvalid() != null }

    fun rejected(name: String, reason: RejectReason) =
        addEvent("caudao.rejected", name) { put("caudao.reason", "$reason") }

    fun changed(event: Event) = addEvent("caudao.state_change", event.name) {
        put("caudao.from", "${event.from}")
        put("caudao.to", "${event.to}")
        put("caudao.reason", "${event.reason}")
    }

    private inline fun addEvent(event: String, name: String, fill: AttributesBuilder.() -> Unit) {
        if (!isPresent) return
        logIfThrown("OpenTelemetry", name) {
            val span = Span.current()
            if (!span.isRecording) return
            span.addEvent(event, Attributes.builder().put("caudao.name", name).apply(fill).build())
        }
    }
}
