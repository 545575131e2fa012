# JNI finds these methods by name. The engine's fields own the native memory that they use.
-keep class caudao.internal.Engine {
    native <methods>;
    <fields>;
}

# JNA binds uniffi's functions by name, and reads its structures by reflection.
-keepclasseswithmembers,includedescriptorclasses class caudao.ffi.** {
    native <methods>;
}
-keep class caudao.ffi.** extends com.sun.jna.Structure { *; }
-keepattributes RuntimeVisibleAnnotations

# JNA ships no rules of its own. Its native half looks up its classes by name.
-keep class com.sun.jna.* { *; }
-dontwarn java.awt.**

# OkHttp and Micrometer are optional.
-dontwarn caudao.okhttp.**,caudao.internal.HintsKt
-dontwarn caudao.micrometer.**
