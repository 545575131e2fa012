package caudao

import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.double
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import java.io.File
import kotlin.time.Duration.Companion.seconds

// Reads the tables that every language replays.

fun objectsIn(file: File) = Json.parseToJsonElement(file.readText()).jsonArray.map { it.jsonObject }

/** The cases in a folder that Kotlin can express. */
fun casesIn(folder: String) = File(folder).listFiles()!!
    .filter { it.extension == "json" }
    .flatMap(::objectsIn)
    .filter { "only" !in it || "kotlin" in it["only"].texts }
    .also { check(it.isNotEmpty()) { "no cases in $folder" } }

val JsonElement?.text get() = this!!.jsonPrimitive.content
val JsonElement?.texts get() = this!!.jsonArray.map { it.text }
val JsonElement?.given get() = takeUnless { it is JsonNull }?.jsonPrimitive
val JsonElement?.duration get() = given?.double?.seconds
