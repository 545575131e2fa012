import caudao.Breaker
import caudao.guardedBy
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.runBlocking
import kotlin.time.Duration.Companion.milliseconds

fun main() = runBlocking {
    println(KotlinVersion.CURRENT)
    val breaker = Breaker("slow") { consecutiveFailures = 2 }
    println(flowOf("item").guardedBy(breaker).first())
    val answer = breaker.call(timeout = 10.milliseconds, retries = 1, fallback = { it.message }) {
        awaitCancellation()
    }
    println(answer)
    println(breaker.states.first())
}
