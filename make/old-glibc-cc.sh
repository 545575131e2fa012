#!/bin/sh
# A C compiler and linker whose output needs no later glibc than $OLDEST_GLIBC. Zig has each release's
# list of symbols, and cargo-zigbuild translates what Rust passes to a linker.
PATH=$(dirname "$0")/../.tools/zig/bin:$PATH
exec cargo-zigbuild zig cc -- -target "$(uname -m)-linux-gnu.${OLDEST_GLIBC:?}" "$@"
