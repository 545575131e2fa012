//! The errors of the JDK and of clients on the JVM.
//!
//! These are for errors that have no known status or code. One that merely wraps another needs no
//! entry, since its causes are looked up too.

use super::Table;
use super::Verdict::{Answer, CallersOwn, Failure, PoolFull};

pub(super) const CLASSES: Table = &[
    (
        Answer,
        &[
            // JDBC and R2DBC, for drivers whose SQLSTATE says nothing.
            "java.sql.SQLDataException",
            "java.sql.SQLIntegrityConstraintViolationException",
            "java.sql.SQLSyntaxErrorException",
            "java.sql.SQLTransactionRollbackException",
            "io.r2dbc.spi.R2dbcBadGrammarException",
            "io.r2dbc.spi.R2dbcDataIntegrityViolationException",
            "android.database.sqlite.SQLiteConstraintException",
            "android.database.sqlite.SQLiteDoneException",
            // MongoDB has refused one document.
            "com.mongodb.DuplicateKeyException",
            "com.mongodb.MongoWriteException",
            // No such row, too many rows, or a conflict with another writer.
            "*.persistence.EntityExistsException *.persistence.PersistenceException",
            "*.persistence.EntityNotFoundException *.persistence.PersistenceException",
            "*.persistence.NoResultException *.persistence.PersistenceException",
            "*.persistence.NonUniqueResultException *.persistence.PersistenceException",
            "*.persistence.OptimisticLockException *.persistence.PersistenceException",
            "org.hibernate.NonUniqueResultException",
            "org.hibernate.ObjectNotFoundException",
            "org.hibernate.StaleStateException",
            "org.springframework.dao.ConcurrencyFailureException",
            "org.springframework.dao.DataIntegrityViolationException",
            "org.springframework.dao.IncorrectResultSizeDataAccessException",
            "org.springframework.dao.IncorrectUpdateSemanticsDataAccessException",
            "org.springframework.orm.ObjectRetrievalFailureException",
            // Ktor's server has no status on its own 400 and 404.
            "io.ktor.server.plugins.BadRequestException",
            "io.ktor.server.plugins.NotFoundException",
        ],
    ),
    (
        Failure,
        &[
            // Most transport errors are one of these, and many have no class of their own.
            "java.io.IOException",
            "java.nio.channels.UnresolvedAddressException",
            "java.util.concurrent.TimeoutException",
            "io.netty.channel.ChannelException",
            "reactor.netty.channel.AbortedException",
            "java.sql.SQLNonTransientConnectionException",
            "java.sql.SQLRecoverableException",
            "java.sql.SQLTimeoutException",
            "java.sql.SQLTransientConnectionException",
            "io.r2dbc.spi.R2dbcNonTransientResourceException",
            "io.r2dbc.spi.R2dbcTimeoutException",
            "io.lettuce.core.RedisCommandTimeoutException",
            "io.lettuce.core.RedisConnectionException",
            "redis.clients.jedis.exceptions.JedisConnectionException",
            "org.springframework.dao.DataAccessResourceFailureException",
            "org.springframework.dao.QueryTimeoutException",
            "software.amazon.awssdk.core.exception.ApiCallAttemptTimeoutException",
            "software.amazon.awssdk.core.exception.ApiCallTimeoutException",
            "caudao.CallTimeoutException",
        ],
    ),
    (
        PoolFull,
        &[
            "org.apache.hc.core5.http.ConnectionRequestTimeoutException",
            "org.apache.http.conn.ConnectionPoolTimeoutException",
            // Reactor Netty has a copy of reactor-pool in a package of its own.
            "*reactor.pool.PoolAcquirePendingLimitException",
            "*reactor.pool.PoolAcquireTimeoutException",
        ],
    ),
    (
        CallersOwn,
        &[
            "java.net.MalformedURLException",
            "java.net.UnknownServiceException",
            "android.os.NetworkOnMainThreadException",
            "feign.codec.EncodeException",
            "org.apache.hc.client5.http.UnsupportedSchemeException",
            "org.apache.http.conn.UnsupportedSchemeException",
        ],
    ),
];

/// The first match wins.
pub(super) const MESSAGES: Table = &[
    // HikariCP has no connection in use, so it is waiting for a database that does not answer.
    (Failure, &[", active=0, idle="]),
    (
        PoolFull,
        &[
            " - Connection is not available, request timed out after ",
            // Commons Pool, which Jedis, Lettuce and DBCP use.
            "Pool exhausted",
            "Timeout waiting for idle object",
        ],
    ),
];
