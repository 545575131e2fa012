package caudao.internal

import caudao.FailedResultException
import caudao.RejectedException
import caudao.ffi.NativeFailure
import caudao.ffi.jvmClassFlags
import java.sql.SQLTransientConnectionException
import java.util.Optional

// Finds the facts in any client's error or response. What they mean is in the core's tables.
// A name here that an Android app may need must also be in the keep rules.

private val RESPONSES = ClassCache(::ResponseShape)
private val ERRORS = ClassCache(::ErrorShape)

/** What an error and its causes say. They are walked once, since `getCause` takes a lock. */
internal class Findings(error: Throwable) {
    var flags = 0

    /** The first among them. */
    var hint = NO_HINT
    var rejection: RejectedException? = null

    init {
        error.forEachCause { cause ->
            if (rejection == null) rejection = cause as? RejectedException
            orElse(Unit) {
                val shape = ERRORS[cause.javaClass]
                val ownHint = shape.response.hint(cause)
                if (hint == NO_HINT) hint = ownHint
                flags = flags or shape.flags(cause, ownHint)
            }
        }
    }
}

/** An error's type, and the first code or status among its causes. */
internal fun describe(error: Throwable): NativeFailure {
    if (error is FailedResultException) {
        val status = error.status.orIfNone { withResponse(error.result, 0) { status(it) } }
        return failure("", null, status)
    }
    error.forEachCause { cause ->
        val shape = ERRORS[cause.javaClass]
        val (code, status) = shape.code(cause) to shape.response.status(cause)
        if (code != null || status != 0) return failure(error.typeName(), code, status)
    }
    return failure(error.typeName(), null, 0)
}

private fun failure(type: String, code: Pair<Int, String>?, status: Int) = NativeFailure(
    type,
    (code?.first ?: NO_CODE).toUInt(),
    code?.second.orEmpty().take(LONGEST_CODE),
    status.coerceIn(0..999).toUShort(),
)

private inline fun Int.orIfNone(next: () -> Int) = if (this == 0) next() else this

/** The flags of a response's status, or zero for what has none. */
internal fun responseFlags(result: Any?): Int =
    withResponse(result, 0) { Tables.statusFlags(status(it)) { hint(it) } }

internal fun responseHint(result: Any?): Long = withResponse(result, NO_HINT) { hint(it) }

/** Frees the connection of a response that the caller will not get. */
internal fun closeResponse(result: Any?): Unit = withResponse(result, Unit) { close(it) }

private inline fun <T> withResponse(result: Any?, none: T, use: ResponseShape.(Any) -> T): T {
    val response = (if (result is Result<*>) result.getOrNull() else result) ?: return none
    return orElse(none) { RESPONSES[response.javaClass].use(response) }
}

/** Where a class has an HTTP status and headers: on itself, or on the response that it holds. */
private class ResponseShape(type: Class<*>) {
    private val status: Path?
    private val header: Path?
    private val body: Path?

    init {
        val self = Path(type)
        val holders = listOf(self) + self.thenAny("response", "getResponse") +
            listOfNotNull(self.then("awsErrorDetails")?.then("sdkHttpResponse"))
        status = holders.firstNotNullOfOrNull(::statusOf)
        header = holders.firstNotNullOfOrNull(::headerOf).takeIf { status != null }
        body = self.then("body")
    }

    fun status(response: Any): Int = status?.read(response) as Int? ?: 0

    fun hint(response: Any): Long =
        orElse(NO_HINT) { Tables.hint(textOf(header?.call(response, arrayOf(RETRY_AFTER)))) }

    fun close(response: Any) {
        if (status == null) return
        (response as? AutoCloseable ?: body?.read(response) as? AutoCloseable)?.close()
    }

    /** A `code` or a `status` could be anything, so it is believed only beside headers. */
    private fun statusOf(holder: Path): Path? {
        val clear = holder.thenAny("statusCode", "getStatusCode", "getRawStatusCode")
        val vague = holder.thenAny("status", "getStatus", "getStatusLine", "code", "getCode")
        return (if (headerOf(holder) == null) clear else clear + vague)
            .flatMap { it.thenAny("value", "getValue", "code", "getCode", "getStatusCode") + it }
            .find { it.type == Int::class.java || it.type == Int::class.javaObjectType }
    }

    private fun headerOf(holder: Path): Path? {
        fun Path.taking(vararg names: String) = names.firstNotNullOfOrNull {
            then(it, String::class.java) ?: then(it, Any::class.java)
        }
        return holder.taking("header", "getHeader", "getHeaderString", "getFirstHeader")
            ?: holder.taking("firstMatchingHeader")
            ?: holder.thenAny("headers", "getHeaders", "responseHeaders", "getResponseHeaders")
                .firstNotNullOfOrNull {
                    it.taking("getFirst", "firstValue", "get", "values", "header")
                }
    }

    private fun textOf(value: Any?): String? = when (value) {
        null -> null
        is Optional<*> -> textOf(value.orElse(null))
        is Collection<*> -> textOf(value.firstOrNull())
        // Apache's headers print as a whole line.
        else -> "$value".replaceFirst("$RETRY_AFTER:", "", ignoreCase = true)
    }
}

/** What an error's class says, and where it has a code. */
private class ErrorShape(type: Class<*>) {
    private val self = Path(type)
    private val names = type.ancestors().map { it.name }
    private val classFlags = NativeLibrary.use { jvmClassFlags(names) }.toInt()
    val response = RESPONSES[type]
    private val sqlState = self.thenAny("getSQLState", "getSqlState").firstOrNull()
    private val vendorCode = self.then("getErrorCode")
    private val code = names.firstNotNullOfOrNull(::codeOf)

    fun flags(error: Throwable, hint: Long): Int {
        // HikariCP's timeout has a cause if it could not connect, and then it copies its SQLSTATE.
        val byMessage = Tables.codeFlags(MESSAGE_CODE, poolMessage(error))
        if (byMessage != 0) return if (error.cause == null) byMessage else classFlags
        return (if (code == null) sqlFlags(error) else flags(code.first, code.second, error))
            .orIfNone { Tables.statusFlags(response.status(error)) { hint } }
            .orIfNone { classFlags }
    }

    /** The family and the text of its code. */
    fun code(error: Throwable): Pair<Int, String>? {
        val (family, path) = code ?: (SQLSTATE_CODE to sqlState)
        return path?.read(error)?.let { family to "$it" }
    }

    private fun poolMessage(error: Throwable): String? = when (error) {
        is SQLTransientConnectionException, is NoSuchElementException -> error.message
        else -> null
    }

    private fun codeOf(name: String): Pair<Int, Path?>? = when (name) {
        "io.grpc.StatusException", "io.grpc.StatusRuntimeException" ->
            GRPC_CODE to self.then("getStatus")?.then("getCode")
        "org.sqlite.SQLiteException" -> SQLITE_CODE to vendorCode
        "redis.clients.jedis.exceptions.JedisDataException",
        "io.lettuce.core.RedisCommandExecutionException",
        -> REDIS_CODE to self.then("getMessage")
        "software.amazon.awssdk.awscore.exception.AwsServiceException" ->
            AWS_CODE to self.then("awsErrorDetails")?.then("errorCode")
        "com.amazonaws.AmazonServiceException" -> AWS_CODE to vendorCode
        else -> null
    }

    /** MySQL's errors have no class of their own, and give these two states to most numbers. */
    private fun sqlFlags(error: Throwable): Int {
        val state = sqlState?.read(error) as? String ?: return 0
        val number = vendorCode.takeIf { state == "HY000" || state == "42000" }
        return flags(MYSQL_CODE, number, error).orIfNone { Tables.codeFlags(SQLSTATE_CODE, state) }
    }

    private fun flags(family: Int, path: Path?, error: Throwable) =
        Tables.codeFlags(family, path?.read(error)?.toString())
}
