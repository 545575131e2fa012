package caudao.internal

import caudao.ffi.NativeException
import caudao.ffi.uniffiEnsureInitialized
import com.sun.jna.Native
import com.sun.jna.Platform
import java.nio.charset.CharacterCodingException

/** Loads the native library once, for both JNI and JNA. They must share one copy of it. */
internal object NativeLibrary {
    private const val NAME = "caudao_ffi"
    private const val UNIFFI_PATH = "uniffi.component.$NAME.libraryOverride"
    private const val BUILD_IT = "build the JAR on this platform with `make install-kotlin`"

    // A failed `init` block would explain itself once, and then be a NoClassDefFoundError.
    val loading: Lazy<Unit> = lazy {
        if (Platform.isAndroid()) System.loadLibrary(NAME) else loadFromJar()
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

    private fun loadFromJar() {
        val path = "${Platform.RESOURCE_PREFIX}/${System.mapLibraryName(NAME)}"
        val resource = javaClass.getResource("/$path")
            ?: throw UnsatisfiedLinkError("this caudao JAR has no $path: $BUILD_IT")
        val file = Native.extractFromResourcePath("/$path", javaClass.classLoader)
        try {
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
        } catch (error: UnsatisfiedLinkError) {
            throw UnsatisfiedLinkError(
                "${error.message}; if programs may not run from that folder, set -Djna.tmpdir, " +
                    "and otherwise $BUILD_IT",
            ).initCause(error)
        } finally {
            // Windows refuses while it is loaded, so JNA has also marked it for deletion at exit.
            if (resource.protocol != "file") file.delete()
        }
    }
}
