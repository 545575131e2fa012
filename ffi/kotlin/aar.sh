#!/usr/bin/env bash
# Makes the AAR from the JAR's classes and a library for each of $ABIS. Run it by `make aar`.
set -euo pipefail
jar=${1:?usage: aar.sh JAR AAR}
aar=${2:?usage: aar.sh JAR AAR}

API=24
PAGE_BYTES=16384
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/aar/res" "$work/classes"

# Takes Android's name for the ABI, then Rust's, then Clang's.
add_library() {
  : "${ANDROID_NDK_HOME:?must be the folder of an Android NDK}"
  # The NDK names its tools for x86-64 on Apple silicon too.
  local tools=$ANDROID_NDK_HOME/toolchains/llvm/prebuilt/$(uname -s | tr A-Z a-z)-x86_64/bin
  local abi=$1 target=$2 linker=$tools/$3$API-clang
  local library=target/$target/release/libcaudao_ffi.so alignments alignment
  [ -x "$linker" ] || { echo "the NDK has no $linker" >&2; exit 1; }
  cargo rustc --locked --release -p caudao-ffi --lib --crate-type cdylib --target "$target" \
    --target-dir target --config "target.$target.linker='$linker'" -- \
    -C "link-arg=-Wl,-z,max-page-size=$PAGE_BYTES,-z,common-page-size=$PAGE_BYTES" \
    -C link-arg=-Wl,-soname,libcaudao_ffi.so

  alignments=$("$tools/llvm-readelf" -lW "$library" | awk '$1 == "LOAD" { print $NF }')
  for alignment in ${alignments:-0}; do
    ((alignment >= PAGE_BYTES)) || { echo "$library is not aligned to 16 KB" >&2; exit 1; }
  done
  mkdir -p "$work/aar/jni/$abi"
  cp "$library" "$work/aar/jni/$abi/"
}

for abi in ${ABIS-arm64-v8a armeabi-v7a x86_64}; do
  case $abi in
    arm64-v8a) add_library "$abi" aarch64-linux-android aarch64-linux-android ;;
    armeabi-v7a) add_library "$abi" armv7-linux-androideabi armv7a-linux-androideabi ;;
    x86_64) add_library "$abi" x86_64-linux-android x86_64-linux-android ;;
    *) echo "there is no library for the ABI $abi" >&2 && exit 1 ;;
  esac
done

# Naming the folders leaves out the JAR's desktop library.
(cd "$work/classes" && jar --extract caudao META-INF) <"$jar"
mv "$work/classes/META-INF/proguard/caudao.pro" "$work/aar/proguard.txt"
jar --create --no-manifest --file "$work/aar/classes.jar" -C "$work/classes" .

touch "$work/aar/R.txt"
cat >"$work/aar/AndroidManifest.xml" <<XML
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="caudao.android">
  <uses-sdk android:minSdkVersion="$API" />
</manifest>
XML
jar --create --no-manifest --file "$aar" -C "$work/aar" .
