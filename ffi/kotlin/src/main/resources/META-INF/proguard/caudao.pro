# JNI finds these methods by name. The engine's fields own the native memory that they use.
-keep class caudao.internal.Engine {
    native <methods>;
    <fields>;
}
-keep class caudao.internal.Tables {
    native <methods>;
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

# An error's status or code, and a response's, are found by the names of classes and methods.
-keepclassmembers class * extends java.lang.Throwable {
    public *** statusCode();
    public *** getStatusCode();
    public *** response();
    public *** getResponse();
}
-keepclassmembers class okhttp3.Response, okhttp3.Headers, retrofit2.Response {
    public int code();
    public *** body();
    public *** headers();
    public *** get(java.lang.String);
}
-keepclassmembers class io.ktor.client.statement.HttpResponse, io.ktor.http.HttpMessage,
        io.ktor.http.HttpStatusCode, io.ktor.util.StringValues {
    public *** getStatus();
    public int getValue();
    public *** getHeaders();
    public *** get(java.lang.String);
}
-keepnames class io.grpc.StatusException, io.grpc.StatusRuntimeException
-keepclassmembers class io.grpc.Status, io.grpc.StatusException, io.grpc.StatusRuntimeException {
    public *** getStatus();
    public *** getCode();
}

# So are results whose work is still to come.
-keepnames class io.grpc.stub.ClientCalls$BlockingResponseStream, io.grpc.stub.BlockingClientCall,
        io.grpc.stub.ClientCallStreamObserver, io.ktor.client.statement.HttpStatement,
        okhttp3.Call, retrofit2.Call, org.reactivestreams.Publisher,
        io.reactivex.rxjava3.core.*Source, com.*.core.http.*StreamResponse
-keepclassmembers class * implements java.util.concurrent.Future {
    public void addListener(java.lang.Runnable, java.util.concurrent.Executor);
}

# A rejected request may be in its client's cache.
-keepclassmembers class * implements okhttp3.Call {
    public *** getClient();
}

# OkHttp, gRPC, Micrometer, OpenTelemetry and SLF4J are optional.
-dontwarn caudao.grpc.**
-dontwarn caudao.okhttp.**
-dontwarn caudao.micrometer.**
-dontwarn caudao.internal.Spans, caudao.internal.Mdc
