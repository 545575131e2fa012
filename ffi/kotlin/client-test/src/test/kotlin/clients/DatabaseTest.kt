package clients

import caudao.Breaker
import caudao.isFailure
import com.zaxxer.hikari.HikariDataSource
import io.r2dbc.postgresql.PostgresqlConnectionConfiguration
import io.r2dbc.postgresql.PostgresqlConnectionFactory
import jakarta.persistence.Entity
import jakarta.persistence.Id
import jakarta.persistence.NoResultException
import jakarta.persistence.PersistenceConfiguration
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.io.TempDir
import org.springframework.dao.EmptyResultDataAccessException
import org.springframework.jdbc.core.JdbcTemplate
import org.springframework.jdbc.datasource.DriverManagerDataSource
import reactor.core.publisher.Flux
import java.io.File
import java.sql.DriverManager
import java.sql.SQLException
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertFailsWith

@Entity(name = "Item")
open class Item(@Id open var id: Int = 0)

/** The driver counts its timeouts in whole seconds. */
fun Case.postgresUrl(user: String = "test") =
    "jdbc:postgresql://127.0.0.1:$port/test?user=$user&sslmode=disable&gssEncMode=disable" +
        "&socketTimeout=${timeoutMillis / 1000 + 1}"

private fun Case.mysqlUrl(driver: String) = "jdbc:$driver://127.0.0.1:$port/test?user=test" +
    "&sslMode=${if (driver == "mysql") "DISABLED" else "disable"}" +
    "&connectTimeout=$timeoutMillis&socketTimeout=$timeoutMillis"

class DatabaseTest {
    @TempDir
    lateinit var folder: File

    private fun run(url: String, sql: String) =
        DriverManager.getConnection(url).use { it.createStatement().execute(sql) }

    private fun spring(url: String, sql: String) =
        JdbcTemplate(DriverManagerDataSource(url)).execute(sql)

    @TestFactory
    fun jdbc() = listOf(
        named("PostgreSQL", calls("postgres") { run(postgresUrl(), request) }),
        named("MySQL", calls("mysql") { run(mysqlUrl("mysql"), request) }),
        named("MariaDB", calls("mysql") { run(mysqlUrl("mariadb"), request) }),
    )

    @TestFactory
    fun `Spring's JdbcTemplate`() = listOf(
        named("PostgreSQL", calls("postgres") { spring(postgresUrl(), request) }),
        named("MariaDB", calls("mysql") { spring(mysqlUrl("mariadb"), request) }),
    )

    @TestFactory
    fun r2dbc() = calls("postgres") {
        val settings = PostgresqlConnectionConfiguration.builder()
            .host("127.0.0.1").port(port).username("test").database("test").build()
        Flux.usingWhen(
            PostgresqlConnectionFactory(settings).create(),
            { it.createStatement(request).execute().flatMap { rows -> rows.map { _ -> 1 } } },
            { it.close() },
        ).timeout(timeout).blockLast()
    }

    @Test
    fun `a trigger's error is an answer, though MariaDB's driver calls it a connection's`() {
        val url = caseOf("mysql", "healthy").mysqlUrl("mariadb")
        assertEquals(
            false,
            isFailure(
                assertFailsWith<SQLException> {
                    run(url, "signal sqlstate '45000'")
                },
            ),
        )
    }

    @Test
    fun sqlite() {
        val url = "jdbc:sqlite:${File(folder, "users")}?busy_timeout=1"
        run(url, "create table users (name text primary key)")
        run(url, "insert into users values ('taken')")
        fun fails(url: String, sql: String) =
            isFailure(assertFailsWith<SQLException> { run(url, sql) })
        assertEquals(false, fails(url, "insert into users values ('taken')"))
        assertEquals(false, fails(url, "select * from no_such_table"))
        DriverManager.getConnection(url).use {
            it.createStatement().execute("begin exclusive")
            assertEquals(true, fails(url, "select * from users"))
        }
        File(folder, "users").writeText("x".repeat(4096))
        assertEquals(true, fails(url, "select * from users"))
    }

    @Test
    fun `no such row is an answer`() {
        val url = caseOf("postgres", "healthy").postgresUrl()
        val breaker = Breaker("database")
        assertFailsWith<EmptyResultDataAccessException> {
            breaker.call {
                JdbcTemplate(DriverManagerDataSource(url)).queryForMap("select 1 where false")
            }
        }
        val jpa = PersistenceConfiguration("test").managedClass(Item::class.java)
            .property(PersistenceConfiguration.JDBC_URL, url)
            .property(PersistenceConfiguration.SCHEMAGEN_DATABASE_ACTION, "drop-and-create")
        jpa.createEntityManagerFactory().use { factory ->
            val entities = factory.createEntityManager()
            assertFailsWith<NoResultException> {
                breaker.call { entities.createQuery("from Item", Item::class.java).singleResult }
            }
            assertFails { breaker.call { entities.getReference(Item::class.java, 1).toString() } }
            factory.runInTransaction { it.persist(Item(1)) }
            assertFails { breaker.call { factory.runInTransaction { it.persist(Item(1)) } } }
        }
        assertEquals(listOf(4, 0, 0), breaker.counts())
    }

    private fun pool(url: String) = HikariDataSource().apply {
        jdbcUrl = url
        maximumPoolSize = 1
        connectionTimeout = 250
        initializationFailTimeout = -1
    }

    private fun countsOfWaiting(pool: HikariDataSource) = Breaker("pool").apply {
        for (use in listOf({ pool.connection }, { JdbcTemplate(pool).execute("select 1") })) {
            assertEquals("spare", call<Any>(fallback = { "spare" }, use))
        }
    }.counts()

    @Test
    fun `HikariCP's timeout is ignored while its connections are in use`() {
        pool(caseOf("postgres", "healthy").postgresUrl()).use { pool ->
            pool.initializationFailTimeout = 1
            pool.connection.use { assertEquals(listOf(0, 0, 2), countsOfWaiting(pool)) }
        }
    }

    @Test
    fun `and is a failure if it cannot connect`() {
        val urls = listOf("refused", "hung").map { caseOf("postgres", it).postgresUrl() } +
            caseOf("postgres", "healthy").postgresUrl(user = "nobody")
        for (url in urls) pool(url).use { assertEquals(listOf(0, 2, 0), countsOfWaiting(it), url) }
    }
}
