package caudao

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.test.runTest
import org.springframework.aop.framework.ProxyFactory
import org.springframework.jdbc.core.JdbcTemplate
import org.springframework.jdbc.datasource.DataSourceTransactionManager
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseBuilder
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseType
import org.springframework.transaction.TransactionManager
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource
import org.springframework.transaction.annotation.Transactional
import org.springframework.transaction.interceptor.TransactionInterceptor
import java.util.concurrent.CancellationException
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertIs
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.seconds

/** Spring commits a transaction that ends with a checked exception. */
class SpringTest : BreakerTest() {
    open class Orders(private val jdbc: JdbcTemplate) {
        @Transactional
        open fun place(charge: () -> Unit) {
            jdbc.update("insert into orders values (1)")
            charge()
        }
    }

    private val database =
        EmbeddedDatabaseBuilder().setType(EmbeddedDatabaseType.H2).generateUniqueName(true).build()
    private val jdbc = JdbcTemplate(database).apply { execute("create table orders (id int)") }
    private val orders = ProxyFactory(Orders(jdbc)).run {
        val manager: TransactionManager = DataSourceTransactionManager(database)
        addAdvice(TransactionInterceptor(manager, AnnotationTransactionAttributeSource()))
        proxy as Orders
    }

    @AfterTest
    fun stop() = database.shutdown()

    private fun committed() = jdbc.queryForList("select id from orders").size

    private fun assertRollsBack(charge: () -> Unit): Throwable =
        assertFails { orders.place(charge) }.also { assertEquals(0, committed()) }

    @Test
    fun `a healthy call commits`() {
        orders.place { breaker().call {} }
        assertEquals(1, committed())
    }

    @Test
    fun `a rejection rolls back`() {
        val open = breaker().apply { trip() }
        assertIs<CircuitOpenException>(assertRollsBack { open.call {} })
        val full = breaker { maxConcurrent = 1 }
        full.acquire().use { assertIs<BulkheadFullException>(assertRollsBack { full.acquire() }) }
    }

    @Test
    fun `a timeout rolls back`() {
        val breaker = breaker()
        assertRollsBack { runTest { breaker.call(timeout = 1.seconds) { awaitCancellation() } } }
        breaker.assertCounts(failures = 1)
    }

    @Test
    fun `an interrupt between retries rolls back, and leaves the thread's flag set`() {
        val breaker = breaker { retryAfter = { 1.seconds } }
        val error = assertRollsBack {
            breaker.callBlocking(retries = 1, fallback = {}) {
                Thread.currentThread().interrupt()
                error("down")
            }
        }
        assertTrue(Thread.interrupted())
        assertIs<InterruptedException>(assertIs<CancellationException>(error).cause)
    }
}
