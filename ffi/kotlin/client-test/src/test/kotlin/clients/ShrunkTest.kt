package clients

import com.android.tools.r8.JdkClassFileProvider
import com.android.tools.r8.OutputMode
import com.android.tools.r8.R8
import com.android.tools.r8.R8Command
import com.android.tools.r8.origin.Origin
import org.junit.jupiter.api.io.TempDir
import java.io.File
import java.util.zip.ZipFile
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNull

/** R8 renames or removes whatever is found by name, unless the JAR's rules keep it. */
class ShrunkTest {
    @TempDir
    lateinit var folder: File

    private val wanted = Regex(
        "(caudao|jna|kotlin-stdlib|kotlinx-coroutines-(core|slf4j)|kotlinx-io|ktor|slf4j-api|" +
            "kotlinx-serialization-core|okhttp|okio|retrofit|" +
            "grpc-(api|stub)|guava|failureaccess)-.*",
    )

    @Test
    fun `the clients of an Android app are still understood after R8`() {
        val libraries = System.getProperty("java.class.path").split(File.pathSeparator)
            .map(::File).filter { wanted.matches(it.name) }
        val application = File("target/test-classes/shrunk").listFiles()!!
        val rules =
            listOf(
                "-keep class shrunk.ApplicationKt { public static void main(...); }",
                "-dontwarn",
            )
        val shrunk = File(folder, "shrunk.jar")
        R8.run(
            R8Command.builder()
                .addProgramFiles((libraries + application).map { it.toPath() })
                .addLibraryResourceProvider(JdkClassFileProvider.fromSystemJdk())
                .addProguardConfiguration(rules, Origin.unknown())
                .setOutput(shrunk.toPath(), OutputMode.ClassFile)
                .build(),
        )
        assertNull(ZipFile(shrunk).use { it.getEntry("retrofit2/Retrofit.class") })

        val java = "${System.getProperty("java.home")}/bin/java"
        val errors = File(folder, "errors")
        val process = ProcessBuilder(
            java,
            "-cp",
            "$shrunk",
            "shrunk.ApplicationKt",
        ).redirectError(errors).start()
        val expected = listOf("OkHttp", "Retrofit", "Retrofit's error", "Ktor", "Ktor's error")
            .map { "$it: 30s" } + "gRPC: 3 answers"
        assertEquals(expected, process.inputReader().readLines(), errors.readText())
    }
}
