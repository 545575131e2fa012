@file:JvmName("Testing")

package caudao.testing

import caudao.breakers
import caudao.ffi.NativeCommand
import caudao.ffi.forgetHiddenErrors
import caudao.internal.NativeLibrary

/** Makes every live breaker closed and new, with no counts. Its options and listeners stay. */
public fun resetAll() {
    for (breaker in breakers()) {
        breaker.engine.change { command(NativeCommand.RENEW) }
        breaker.classifier.renew()
    }
    NativeLibrary.use { forgetHiddenErrors() }
}
