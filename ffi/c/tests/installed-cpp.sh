#!/bin/sh
# Uses the library that is installed under the absolute path $1 from C++, with pkg-config and CMake.
set -eu
checkout=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PKG_CONFIG_PATH="$1/lib/pkgconfig"
strict="-pedantic -Wall -Wextra -Wconversion -Wshadow -Werror"

echo '#include <caudao.h>
  int main() { return caudao_options_new().size != sizeof(caudao_options); }' >header.cpp
c++ -std=c++11 $strict header.cpp -o header $(pkg-config --cflags --libs caudao)
LD_LIBRARY_PATH="$1/lib" ./header
echo "ok pkg-config finds the library, and caudao.h is C++11"

# The manual's own project, and then more of ours.
sample() { awk -v start="\`\`\`$1" '/^```/ { inside = $0 == start; next } inside' "$checkout/docs/c.md"; }
sample cpp >main.cpp
sample cmake >CMakeLists.txt
cat >>CMakeLists.txt <<CMAKE
add_executable(guard "$checkout/ffi/c/tests/guard.cpp")
target_link_libraries(guard PRIVATE caudao::static -fsanitize=address,undefined)
target_compile_options(guard PRIVATE -std=c++20 -fsanitize=address,undefined -fno-sanitize-recover=all)

find_package(caudao $(pkg-config --modversion caudao) EXACT REQUIRED)
find_package(caudao 0.99999 QUIET)
if(caudao_FOUND)
  message(FATAL_ERROR "an earlier release passed for a later one")
endif()
CMAKE
cmake -B build -DCMAKE_PREFIX_PATH="$1" -DCMAKE_CXX_FLAGS="$strict" >/dev/null
cmake --build build --parallel 2 >/dev/null
build/shop >output.txt
grep -q '^not tried: circuit "payments" is open: 5 calls failed in a row' output.txt
grep -q '^stock failures: 1' output.txt
echo "ok CMake finds the library, and the manual's C++ sample runs"
build/guard
