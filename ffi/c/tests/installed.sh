#!/bin/sh
# Uses the library that is installed under the absolute path $1, with a C compiler alone.
set -eu
checkout=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
prefix=$1
compile() { cc -pedantic -Wall -Wextra -Werror -I"$prefix/include" "$@"; }
with_shared() { compile "$@" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lcaudao; }

with_shared "$checkout/ffi/c/examples/loopback.c" -o shared
compile "$checkout/ffi/c/examples/loopback.c" -o static "$prefix/lib/libcaudao.a" \
  $(sed -n 's/^Libs.private://p' "$prefix/lib/pkgconfig/caudao.pc")
for program in shared static; do
  ./$program >output.txt
  grep -q '^inventory is open (Connection refused)' output.txt
  grep -q '^not tried: circuit "inventory" is open' output.txt
  grep -q '^inventory is closed (probes_passed)' output.txt
done
echo "ok the example recovers, with the shared library and the static one"

# A sample asserts, or has its output in the next block. How long its calls took will differ.
awk '/^```c$/ { sample = "sample" NR } /^```/ { file = /^```c$/ ? sample ".c" : /^```text$/ ? sample ".txt" : ""; next }
  file { print > file }' "$checkout/docs/c.md" "$checkout/ffi/c/README.md"
timeless() { sed -E 's/ (over|in) [0-9.]+ m?s//g' "$1"; }
for sample in sample*.c; do
  with_shared -std=c99 -Wconversion "$sample" -o sample
  ./sample >output.txt
  grep -q 'assert(' "$sample" || [ "$(timeless output.txt)" = "$(timeless "${sample%.c}.txt" || echo none)" ] ||
    { cat "$sample" output.txt; exit 1; }
done
echo "ok the C samples in the manual and the README run, as C99"
