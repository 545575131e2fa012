package bench

import caudao.Breaker
import io.github.resilience4j.circuitbreaker.CircuitBreaker

/** Prints the median time that a new JVM takes to make a breaker and call through it. */
fun reportStartUp() {
    val java = "${System.getProperty("java.home")}/bin/java"
    val command = listOf(java, "-cp", System.getProperty("java.class.path"), "bench.StartUpKt")
    for (library in listOf("caudao", "JNA alone", "Resilience4j")) {
        val millis = List(5) { ProcessBuilder(command + library).start().inputReader().readLine() }
        println("start-up of $library: ${millis.map(String::toInt).sorted()[2]} ms")
    }
}

fun main(arguments: Array<String>) {
    val start = System.nanoTime()
    when (arguments[0]) {
        "caudao" -> Breaker("bench").call { 42 }
        "JNA alone" -> Class.forName("com.sun.jna.Native")
        else -> CircuitBreaker.ofDefaults("bench").executeSupplier { 42 }
    }
    println((System.nanoTime() - start) / 1_000_000)
}
