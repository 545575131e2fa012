package caudao.internal

import java.lang.ref.WeakReference
import java.lang.reflect.Method
import java.lang.reflect.Modifier
import java.util.concurrent.ConcurrentHashMap

/** Remembers what [find] says of each class. The JDK's `ClassValue` needs Android API 34. */
internal class ClassCache<V : Any>(private val find: (Class<*>) -> V) {
    private val ownLoaders = generateSequence(javaClass.classLoader) { it.parent }.toSet() + null
    private val lasting = ConcurrentHashMap<Class<*>, V>()

    /** Classes that may be unloaded before this library is. Any collection may forget them. */
    @Volatile
    private var passing = WeakReference<ConcurrentHashMap<Class<*>, V>>(null)

    operator fun get(type: Class<*>): V =
        lasting[type] ?: mapFor(type).getOrPut(type) { find(type) }

    private fun mapFor(type: Class<*>) = when (type.classLoader) {
        in ownLoaders -> lasting
        else -> passing.get()
            ?: ConcurrentHashMap<Class<*>, V>().also { passing = WeakReference(it) }
    }
}

/** This class and its superclasses, and then their interfaces. */
internal fun Class<*>.ancestors(): List<Class<*>> {
    val classes = generateSequence(this) { it.superclass }.toList()
    return (classes + classes.flatMap { it.interfaces.flatMap(Class<*>::ancestors) }).distinct()
}

/** Public methods, each called on what the last one gave. The last may take one argument. */
internal class Path(val type: Class<*>, private val steps: List<Method> = emptyList()) {
    private val methods by lazy {
        try {
            type.methods.filterNot { Modifier.isStatic(it.modifiers) }.sortedBy { it.isBridge }
        } catch (_: LinkageError) {
            // One of them names a class that is missing.
            emptyList()
        }
    }

    /** This path and the method [name], if there is one that takes these arguments. */
    fun then(name: String, vararg arguments: Class<*>): Path? {
        val method = methods.find { it.name == name && it.parameterTypes.contentEquals(arguments) }
        val callable = method?.takeIf(::open) ?: method?.let(::inherited) ?: return null
        return Path(method!!.returnType, steps + callable)
    }

    /** This path and each of these getters that there is. */
    fun thenAny(vararg names: String): List<Path> = names.mapNotNull { then(it) }

    /** Null if a step gives null or throws. */
    fun read(start: Any): Any? = call(start, null)

    fun call(start: Any, arguments: Array<Any?>?): Any? {
        var value = start
        try {
            for (at in steps.indices) {
                val step = steps[at]
                val isPlain = arguments == null || at < steps.lastIndex
                value = (if (isPlain) step.invoke(value) else step.invoke(value, *arguments))
                    ?: return null
            }
        } catch (_: Exception) {
            return null
        }
        return value
    }

    /** A module may hide a class, and export only the interface that it implements. */
    private fun inherited(method: Method): Method? = type.ancestors().firstNotNullOfOrNull {
        runCatching {
            it.getMethod(method.name, *method.parameterTypes)
        }.getOrNull()?.takeIf(::open)
    }

    private fun open(method: Method) = try {
        method.isAccessible = true
        true
    } catch (_: RuntimeException) {
        false
    }
}
