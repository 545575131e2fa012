package caudao.internal

import caudao.ffi.NativeException
import caudao.ffi.VERSION
import caudao.ffi.libraryVersion
import caudao.ffi.uniffiEnsureInitialized
import com.sun.jna.Native
import com.sun.jna.Platform
import java.io.File
import java.io.IOException
import java.nio.charset.CharacterCodingException

/** Loads the native library once, for both JNI and JNA. They must share one copy of it. */
internal object NativeLibrary {
    private const val NAME = "caudao_ffi"
    private const val UNIFFI_PATH = "uniffi.component.$NAME.libraryOverride"
    private val fileName = System.mapLibraryName(NAME)

    // A failed `init` block would explain itself once, and then be a NoClassDefFoundError.
    val loading: Lazy<Unit> = lazy {
        if (Platform.isAndroid()) System.loadLibrary(NAME) else loadOnJvm()
    }

    /** Runs generated code. Input that the core refuses is an [IllegalArgumentException]. */
    inline fun <T> use(work: () -> T): T {
        loading.value
        try {
            return work()
        } catch (error: NativeException.Refused) {
            throw IllegalArgumentException(error.text)
        } catch (_: CharacterCodingException) {
            throw IllegalArgumentException("text must be valid Unicode, got an unpaired surrogate")
        }
    }

    private fun loadOnJvm() {
        try {
            Class.forName(Native::class.java.name)
        } catch (error: LinkageError) {
            throw explained(
                error,
                "set -Djna.tmpdir to a folder that programs may be written to and run from, or " +
                    "install JNA's library and set -Djna.boot.library.path; in an Android " +
                    "app's local tests, add JNA's JAR as a testRuntimeOnly dependency",
            )
        }
        try {
            loadFromJar()
        } catch (error: IOException) {
            loadInstalled(error)
        } catch (error: UnsatisfiedLinkError) {
            loadInstalled(error)
        }
    }

    private fun loadFromJar() {
        val path = "${Platform.RESOURCE_PREFIX}/$fileName"
        val resource = javaClass.getResource("/$path")
            ?: throw UnsatisfiedLinkError("no caudao JAR on the class path has $path")
        val file = Native.extractFromResourcePath("/$path", javaClass.classLoader)
        try {
            load(file)
        } finally {
            // Windows refuses while it is loaded, so JNA has also marked it for deletion at exit.
            if (resource.protocol != "file") file.delete()
        }
    }

    // `System.loadLibrary` would not say which file it chose, and JNA must be given the same one.
    private fun loadInstalled(whyNotFromJar: Throwable) {
        val folders = System.getProperty("java.library.path").orEmpty().split(File.pathSeparator)
        val file = folders.map { File(it, fileName) }.find(File::isFile) ?: throw explained(
            whyNotFromJar,
            "build the JAR on this platform with `make install-kotlin`, and let it unpack into a " +
                "folder that programs may run from (-Djna.tmpdir), or install $fileName on " +
                "java.library.path",
        )
        load(file)
        val version = libraryVersion()
        if (version != VERSION) {
            throw UnsatisfiedLinkError("$file is from caudao $version, but the JAR is $VERSION")
        }
    }

    private fun load(file: File) {
        System.load(file.absolutePath)
        // Every class loader shares the property, and the string that is locked.
        synchronized(UNIFFI_PATH) {
            System.setProperty(UNIFFI_PATH, file.absolutePath)
            try {
                uniffiEnsureInitialized()
            } finally {
                System.clearProperty(UNIFFI_PATH)
            }
        }
    }

    private fun explained(error: Throwable, advice: String) =
        UnsatisfiedLinkError("${error.message}; $advice").initCause(error)
}
