package shop

import caudao.Registry
import caudao.spring.CaudaoAutoConfiguration
import caudao.spring.CircuitBreaker
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.yield
import org.junit.jupiter.api.Assertions.assertEquals
import org.junit.jupiter.api.Test
import org.springframework.context.annotation.AnnotationConfigApplicationContext
import java.io.IOException

open class Quotes {
    @CircuitBreaker(name = "quotes", fallbackMethod = "spare")
    open suspend fun quote(item: String): Int {
        yield()
        return if (item == "tea") 250 else throw IOException()
    }

    open suspend fun spare(item: String, error: Exception): Int = item.length.also { yield() }

    @CircuitBreaker(name = "quotes", fallbackMethod = "spares")
    open fun watch(): Flow<Int> = flow { throw IOException() }

    open fun spares(error: Exception): Flow<Int> = flowOf(1, 2)

    @CircuitBreaker(name = "quotes")
    open suspend fun later(): Flow<Int> = flowOf(3, 4)

    @CircuitBreaker(name = "quotes")
    open suspend fun nothing() = yield()
}

class CoroutinesTest {
    @Test
    fun `suspend functions and flows are counted when they end`() = runBlocking {
        val classes = arrayOf(CaudaoAutoConfiguration::class.java, Quotes::class.java)
        AnnotationConfigApplicationContext(*classes).use { context ->
            val quotes = context.getBean(Quotes::class.java)
            val breaker = context.getBean(Registry::class.java)["quotes"]
            assertEquals(250, quotes.quote("tea"))
            assertEquals(6, quotes.quote("coffee"))
            assertEquals(listOf(1, 2), quotes.watch().toList())
            assertEquals(listOf(3, 4), quotes.later().toList())
            quotes.nothing()
            assertEquals(3L to 2L, breaker.stats().run { successes to failures })
            breaker.forceOpen()
            assertEquals(3, quotes.quote("tea"))
        }
    }
}
