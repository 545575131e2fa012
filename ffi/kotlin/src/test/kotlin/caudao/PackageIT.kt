package caudao

import caudao.ffi.VERSION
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
import java.nio.file.Path
import java.util.concurrent.Callable
import java.util.function.Predicate
import java.util.zip.ZipEntry
import java.util.zip.ZipFile
import java.util.zip.ZipOutputStream
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.text.Charsets.ISO_8859_1

/** Uses the JAR as an application would, each time in a JVM of its own. */
class PackageIT {
    @TempDir
    lateinit var folder: File

    private val jar = File(System.getProperty("caudao.jar"))
    private val library = "${Platform.RESOURCE_PREFIX}/${System.mapLibraryName("caudao_ffi")}"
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

    private fun run(main: String, classpath: List<File>, vararg flags: String): List<String> {
        val temporary = File(folder, "temporary").apply { mkdir() }
        val errors = File(folder, "errors")
        val path = classpath.joinToString(File.pathSeparator)
        val command =
            listOf("$javaHome/bin/java", "-Djna.tmpdir=$temporary", *flags, "-cp", path, main)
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

    /** Takes a library out of a JAR, as the manual says to. */
    private fun install(from: File, path: String) = File(folder, "lib").apply {
        mkdir()
        FileSystems.newFileSystem(from.toPath()).use {
            Files.copy(it.getPath(path), resolve(File(path).name).toPath())
        }
    }

    @Test
    fun `with nowhere to unpack, installed libraries serve, and the error names each`() {
        // No folder can be made inside a file, even by root.
        val nowhere = "-Djna.tmpdir=$jar/folder"
        val classpath = dependencies + jar + application()
        fun readme(vararg flags: String) = run("readme.ReadmeKt", classpath, nowhere, *flags)

        assertContains(assertFails { readme() }.message!!, "set -Djna.boot.library.path")
        val dispatch = System.mapLibraryName("jnidispatch").replace(".dylib", ".jnilib")
        val lib = install(dependencies[2], "com/sun/jna/${Platform.RESOURCE_PREFIX}/$dispatch")
        val flags = arrayOf("-Djna.boot.library.path=$lib", "-Djava.library.path=$lib")
        assertContains(assertFails { readme(*flags) }.message!!, "on java.library.path")
        install(jar, library)
        assertEquals("CircuitOpenException", readme(*flags).last())
    }

    @Test
    fun `an installed library serves a JAR that has none, unless it is another version's`() {
        val lib = install(jar, library)
        val classpath = dependencies + jarWith { Files.delete(it) } + application()
        fun readme() = run("readme.ReadmeKt", classpath, "-Djava.library.path=$lib")
        assertEquals("CircuitOpenException", readme().last())

        val other = VERSION.replace(Regex("\\d"), "9")
        with(lib.listFiles()!!.single()) {
            writeText(readText(ISO_8859_1).replace(VERSION, other), ISO_8859_1)
        }
        assertContains(assertFails { readme() }.message!!, "is from caudao $other")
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
            "circuit \"shrunk\" is open: 2 calls failed in a row, the last with (type); retry in 3 s",
            "open -> half_open: null",
            "half_open -> closed: null",
            "true",
            "closed after 3 successes, 2 failures and 1 ignored",
        )
        // R8 has renamed the error's class.
        val output = run("shrunk.ApplicationKt", listOf(shrunk))
        assertEquals(expected, output.map { it.replace(Regex("with \\w+;"), "with (type);") })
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

    /** A copy of the JAR, after [change] to its library. */
    private fun jarWith(change: (Path) -> Unit) = jar.copyTo(File(folder, "foreign.jar")).apply {
        FileSystems.newFileSystem(toPath()).use { change(it.getPath(library)) }
    }

    @Test
    fun `a JAR for another platform names what is missing, every time`() {
        val loader = isolated(jarWith { Files.delete(it) })
        repeat(2) {
            val error = assertFailsWith<InvocationTargetException> { loader.newBreaker() }.cause
            assertContains(assertIs<UnsatisfiedLinkError>(error).message!!, library)
        }
    }

    @Test
    fun `a library that the system will not load says what to do`() {
        val foreign = jarWith { Files.writeString(it, "") }
        val error = assertFailsWith<InvocationTargetException> { isolated(foreign).newBreaker() }
        assertContains(assertIs<UnsatisfiedLinkError>(error.cause).message!!, "jna.tmpdir")
    }
}
