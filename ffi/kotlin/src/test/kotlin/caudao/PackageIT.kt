package caudao

import com.android.tools.r8.JdkClassFileProvider
import com.android.tools.r8.OutputMode
import com.android.tools.r8.R8
import com.android.tools.r8.R8Command
import com.android.tools.r8.origin.Origin
import com.sun.jna.Native
import com.sun.jna.Platform
import kotlinx.coroutines.Job
import org.jetbrains.annotations.NotNull
import org.junit.jupiter.api.io.TempDir
import java.io.File
import java.lang.reflect.InvocationTargetException
import java.net.URLClassLoader
import java.nio.file.FileSystems
import java.nio.file.Files
import java.util.concurrent.Callable
import java.util.function.Predicate
import java.util.zip.ZipEntry
import java.util.zip.ZipFile
import java.util.zip.ZipOutputStream
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertNull

/** Uses the JAR as an application would, each time in a JVM of its own. */
class PackageIT {
    @TempDir
    lateinit var folder: File

    private val jar = File(System.getProperty("caudao.jar"))
    private val javaHome = System.getProperty("java.home")
    private val dependencies = listOf(Unit::class, Job::class, Native::class, NotNull::class)
        .map { File(it.java.protectionDomain.codeSource.location.toURI()) }

    /** The examples, and the application for R8. */
    private fun application() = File(folder, "application.jar").also { archive ->
        val classes = File("target/test-classes")
        ZipOutputStream(archive.outputStream()).use { zip ->
            val folders = listOf("example", "readme", "shrunk").map(classes::resolve)
            for (file in folders.flatMap { it.listFiles()!!.asList() }) {
                zip.putNextEntry(ZipEntry(file.relativeTo(classes).invariantSeparatorsPath))
                zip.write(file.readBytes())
            }
        }
    }

    private fun run(main: String, classpath: List<File>): List<String> {
        val temporary = File(folder, "temporary").apply { mkdir() }
        val errors = File(folder, "errors")
        val path = classpath.joinToString(File.pathSeparator)
        val command = listOf("$javaHome/bin/java", "-Djna.tmpdir=$temporary", "-cp", path, main)
        val process = ProcessBuilder(command).redirectError(errors).start()
        val output = process.inputReader().readLines()
        assertEquals(0, process.waitFor(), errors.readText())
        assertEquals(emptyList(), temporary.list()!!.asList())
        return output
    }

    @Test
    fun `the example runs on the JAR and its dependencies alone`() {
        val expected = listOf(
            "price: 42",
            "price: unknown (IOException)",
            "price: unknown (IOException)",
            "circuit: closed -> open",
            "price: unknown (IOException)",
            "price: unknown (CircuitOpenException)",
            "circuit: open -> half_open",
            "circuit: half_open -> closed",
            "price: 42",
        )
        assertEquals(expected, run("example.LoopbackKt", dependencies + jar + application()))
    }

    @Test
    fun `so does the README's`() {
        val expected = List(5) { "IOException" } + "CircuitOpenException"
        assertEquals(expected, run("readme.ReadmeKt", dependencies + jar + application()))
    }

    @Test
    fun `an application works after R8 has shrunk it by the JAR's own rules`() {
        val shrunk = File(folder, "shrunk.jar")
        val inputs = dependencies + jar + application()
        val rules = listOf("-keep class shrunk.ApplicationKt { public static void main(...); }")
        R8.run(
            R8Command.builder()
                .addProgramFiles(inputs.map { it.toPath() })
                .addLibraryResourceProvider(JdkClassFileProvider.fromSystemJdk())
                .addProguardConfiguration(rules, Origin.unknown())
                .setOutput(shrunk.toPath(), OutputMode.ClassFile)
                .build(),
        )
        assertNull(ZipFile(shrunk).use { it.getEntry("caudao/Breaker.class") })

        val expected = listOf(
            "probes must be a whole number from 1 to 10000, got 0",
            "closed -> open: the call timed out after 1ms",
            "circuit \"shrunk\" is open; retry in 3.0s",
            "open -> half_open: null",
            "half_open -> closed: null",
            "true",
            "closed after 3 successes, 2 failures and 1 ignored",
        )
        assertEquals(expected, run("shrunk.ApplicationKt", listOf(shrunk)))
    }

    private fun isolated(jar: File) = URLClassLoader(
        (dependencies + jar).map { it.toURI().toURL() }.toTypedArray(),
        ClassLoader.getPlatformClassLoader(),
    )

    private fun ClassLoader.newBreaker() =
        loadClass("caudao.Breaker").getConstructor(String::class.java).newInstance("service")

    @Test
    fun `two class loaders can each load it`() {
        val breakers = together(2) { isolated(jar).newBreaker() }
        breakers[0].javaClass.getMethod("forceOpen").invoke(breakers[0])
        val states = breakers.map { it.javaClass.getMethod("getState").invoke(it).toString() }
        assertEquals(listOf("forced_open", "closed"), states)
    }

    @Test
    fun `a result can be a failure without OkHttp`() {
        val loader = isolated(jar)
        val type = loader.loadClass("caudao.BreakerOptions")
        val options = type.getConstructor().newInstance()
        type.getMethod("failureOnResult", Predicate::class.java)
            .invoke(options, Predicate<Any> { true })
        val breaker = loader.loadClass("caudao.Breaker").getConstructor(String::class.java, type)
            .newInstance("service", options)
        val call = breaker.javaClass.getMethod("call", Callable::class.java)
        assertEquals(503, call.invoke(breaker, Callable { 503 }))
    }

    @Test
    fun `a JAR for another platform names what is missing, every time`() {
        val library = "${Platform.RESOURCE_PREFIX}/${System.mapLibraryName("caudao_ffi")}"
        val foreign = jar.copyTo(File(folder, "foreign.jar"))
        FileSystems.newFileSystem(foreign.toPath()).use { Files.delete(it.getPath(library)) }
        val loader = isolated(foreign)
        repeat(2) {
            val error = assertFailsWith<InvocationTargetException> { loader.newBreaker() }.cause
            assertContains(assertIs<UnsatisfiedLinkError>(error).message!!, library)
        }
    }

    @Test
    fun `a library that the system will not load says what to do`() {
        val library = "${Platform.RESOURCE_PREFIX}/${System.mapLibraryName("caudao_ffi")}"
        val foreign = jar.copyTo(File(folder, "foreign.jar"))
        FileSystems.newFileSystem(foreign.toPath()).use {
            Files.writeString(it.getPath(library), "")
        }
        val error = assertFailsWith<InvocationTargetException> { isolated(foreign).newBreaker() }
        assertContains(assertIs<UnsatisfiedLinkError>(error.cause).message!!, "jna.tmpdir")
    }
}
