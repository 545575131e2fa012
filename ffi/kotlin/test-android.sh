#!/usr/bin/env bash
# Runs an Android app's local unit tests, plain and under Robolectric, with Android's Gradle plug-in
# and the dependencies that the manual gives. Run it by `make test-platforms-kotlin`.
set -euo pipefail
jar=${1:?usage: test-android.sh JAR}
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

download() {
  mvn --batch-mode --quiet -Dmaven.repo.local="$GRADLE_USER_HOME/maven" dependency:copy \
    -Dartifact="$1" -Dmdep.stripVersion -DoutputDirectory="$work"
}

# Local tests need no phone's library, and none of the SDK's tools. So neither the NDK nor the SDK
# need be installed: this one has Android 4's classes, Android 7's resources and the JDK's java.*.
make_sdk() {
  local platform=$1/platforms/android-24 tools=$1/build-tools/35.0.0
  local jdk=$(java -XshowSettings:properties -version 2>&1 | sed -n 's/ *java.home = //p')
  mkdir -p "$platform" "$tools"
  download com.google.android:android:4.1.1.4
  download org.robolectric:android-all:7.0.0_r1-robolectric-r1
  (cd "$work" && jar --extract --file android-all.jar resources.arsc)
  jar --update --file "$work/android.jar" -C "$work" resources.arsc
  mv "$work/android.jar" "$platform"
  "$jdk/bin/jimage" extract --dir "$work" --include 'regex:/java.base/java/.*' "$jdk/lib/modules"
  jar --create --file "$tools/core-lambda-stubs.jar" -C "$work/java.base" java

  printf '%s\n' Pkg.Revision=1 AndroidVersion.ApiLevel=24 >"$platform/source.properties"
  echo ro.build.version.sdk=24 >"$platform/build.prop"
  echo Pkg.Revision=35.0.0 >"$tools/source.properties"
  (cd "$tools" && touch aapt aapt2 aidl dexdump llvm-rs-cc split-select zipalign)
}
make_sdk "$work/sdk"

cp -r "$here/android-test" "$work/app"
mkdir "$work/app/libs"
cp "$jar" "$work/app/libs/caudao.jar"
ABIS='' "$here/aar.sh" "$jar" "$work/app/libs/caudao.aar"
awk '/^```/ { inside = /kts/; next } inside' "$here/../../docs/kotlin.md" >>"$work/app/build.gradle.kts"

ANDROID_HOME=$work/sdk ANDROID_USER_HOME=$work/android \
  gradle --no-daemon --console plain --project-dir "$work/app" testDebugUnitTest
diff <(cat "$work"/app/build/test-results/*/*.xml | grep -o 'tests="[0-9]*" skipped="[0-9]*"') - <<TEXT
tests="1" skipped="0"
tests="2" skipped="0"
TEXT
echo "an app's local unit tests pass, with and without Robolectric"
