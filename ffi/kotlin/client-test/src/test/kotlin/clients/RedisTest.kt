package clients

import caudao.Breaker
import io.lettuce.core.ClientOptions
import io.lettuce.core.RedisClient
import io.lettuce.core.RedisURI
import io.lettuce.core.codec.StringCodec
import io.lettuce.core.output.ValueOutput
import io.lettuce.core.protocol.CommandArgs
import io.lettuce.core.protocol.CommandType
import org.junit.jupiter.api.TestFactory
import redis.clients.jedis.Jedis
import redis.clients.jedis.JedisPool
import redis.clients.jedis.JedisPoolConfig
import redis.clients.jedis.Protocol
import java.time.Duration
import kotlin.test.Test
import kotlin.test.assertEquals

class RedisTest {
    @TestFactory
    fun jedis() = calls("redis") {
        Jedis("127.0.0.1", port, timeoutMillis).use {
            it.sendCommand(Protocol.Command.valueOf(command[0]), *command.drop(1).toTypedArray())
        }
    }

    @TestFactory
    fun lettuce() = calls("redis") {
        RedisClient.create(RedisURI("127.0.0.1", port, timeout)).use { client ->
            client.options = ClientOptions.builder().autoReconnect(false).build()
            val arguments = CommandArgs(StringCodec.UTF8).addValues(command.drop(1))
            client.connect().sync()
                .dispatch(CommandType.valueOf(command[0]), ValueOutput(StringCodec.UTF8), arguments)
        }
    }

    @Test
    fun `waiting for Jedis's pool is ignored, unless it cannot connect`() {
        fun pool(situation: String, blocks: Boolean) = JedisPoolConfig().run {
            maxTotal = 1
            blockWhenExhausted = blocks
            setMaxWait(Duration.ofMillis(10))
            JedisPool(this, "127.0.0.1", caseOf("redis", situation).port)
        }
        val breaker = Breaker("redis")
        fun borrow(pool: JedisPool) =
            assertEquals("spare", breaker.call<Any>(fallback = { "spare" }) { pool.resource })
        for (blocks in listOf(true, false)) {
            pool("healthy", blocks).use {
                it.resource.use { _ -> borrow(it) }
            }
        }
        pool("refused", blocks = true).use(::borrow)
        assertEquals(listOf(0, 1, 2), breaker.counts())
    }
}
