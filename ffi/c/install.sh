#!/bin/sh
# Builds the C library and installs it: install.sh PREFIX [CARGO_PROFILE]. DESTDIR is honoured.
set -eu
case ${1:?usage: install.sh PREFIX [CARGO_PROFILE]} in
/*) prefix=$1 ;;
*) prefix=$PWD/$1 ;;
esac
profile=${2:-release}
lib=${DESTDIR:-}$prefix/lib
include=${DESTDIR:-}$prefix/include
cd "$(dirname "$0")/../.."

built=${CARGO_TARGET_DIR:-target}/$(echo "$profile" | sed 's/^dev$/debug/')
mkdir -p "$built" "$lib/pkgconfig" "$lib/cmake/caudao" "$include"
cargo rustc --locked -p caudao-c --lib --profile "$profile" -- \
  --print "native-static-libs=$(cd "$built" && pwd)/caudao_c.libs"

case $(uname) in
# A Mac looks for a library only where the program says.
Darwin) suffix=dylib versioned=libcaudao.0.dylib soname=@rpath/$versioned rpath=' -Wl,-rpath,${libdir}' ;;
*) suffix=so versioned=libcaudao.so.0 soname=$versioned rpath= ;;
esac
install -m 644 ffi/c/include/* "$include"
install -m 644 "$built/libcaudao_c.a" "$lib/libcaudao.a"
install -m 755 "$built/libcaudao_c.$suffix" "$lib/$versioned"
ln -sf "$versioned" "$lib/libcaudao.$suffix"

# The compiler driver adds its own unwinder, and libgcc_s has no static form.
system_libs=$(sed 's/-lgcc_s *//' "$built/caudao_c.libs")
version=$(cargo pkgid -p caudao-c | sed 's/.*[#@]//')
for file in pkgconfig/caudao.pc cmake/caudao/caudao-config.cmake cmake/caudao/caudao-config-version.cmake; do
  sed -e "s|@VERSION@|$version|" -e "s|@SYSTEM_LIBS@|$system_libs|" -e "s|@SHARED@|$versioned|" \
    -e "s|@SONAME@|$soname|" -e "s|@RPATH@|$rpath|" "ffi/c/package/${file##*/}.in" >"$lib/$file"
done
