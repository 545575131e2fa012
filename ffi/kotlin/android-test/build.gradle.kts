// A user's app. test-android.sh copies it out of the checkout, and appends the manual's snippet.
plugins {
    id("com.android.application") version "8.13.0"
}

android {
    namespace = "example.app"
    compileSdk = 24
    defaultConfig.minSdk = 24
}

tasks.withType<JavaCompile> {
    options.compilerArgs.addAll(listOf("-Xlint:all,-options,-classfile", "-Werror"))
}

tasks.withType<Test> {
    testLogging.setExceptionFormat("full")
}

dependencies {
    testImplementation("junit:junit:4.13.2")
    testImplementation("org.robolectric:robolectric:4.16.1")
}
