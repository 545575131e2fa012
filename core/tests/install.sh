#!/usr/bin/env bash
# Runs the README's example in a new project outside the checkout, with the packaged crate $1 and
# with the last commit by its git URL. Then it installs the command from the package.
set -euo pipefail
crate=$(realpath "$1")
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=$work/target

run_example() {
  rm -rf app
  cargo new --quiet --vcs none app
  awk '/^```/ { inside = /^```rust$/; next } inside' package/README.md >app/src/main.rs
  grep -q assert app/src/main.rs
  (cd app && cargo add --quiet caudao "$@" && cargo run --quiet)
  echo "works: cargo add caudao $*"
}

mkdir package
tar -xzf "$crate" -C package --strip-components 1
run_example --path "$work/package"
git clone --quiet --bare --no-local --single-branch "$checkout" caudao.git
run_example --git "file://$work/caudao.git"

cargo install --quiet --debug --locked --path package --features cli --root installed
installed/bin/caudao simulate blip --rate 1 | grep 'caudao default'
