package caudao

import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.double
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.DynamicTest
import java.io.File
import kotlin.time.Duration.Companion.seconds

// Reads the tables that every language replays.

fun objectsIn(file: File) = Json.parseToJsonElement(file.readText()).jsonArray.map { it.jsonObject }

/** A test for each file of a folder. It reads its cases only when it runs, since they may be many. */
fun replaying(folder: String, replay: (JsonObject) -> Unit) = File(folder).listFiles()!!
    .filter { it.extension == "json" }
    .also { check(it.isNotEmpty()) { "no cases in $folder" } }
    .map { file ->
        DynamicTest.dynamicTest(file.name) {
            objectsIn(file).filter { "only" !in it || "kotlin" in it["only"].texts }.forEach(replay)
        }
    }

val JsonElement?.text get() = this!!.jsonPrimitive.content
val JsonElement?.texts get() = this!!.jsonArray.map { it.text }
val JsonElement?.given get() = takeUnless { it is JsonNull }?.jsonPrimitive
val JsonElement?.duration get() = given?.double?.seconds
