#!/bin/sh
# Builds, packs and install-tests the npm packages for the platform $1, on that platform.
set -eu

case $1 in
*-musl)
  # This is a bare container, in which the checkout belongs to another user.
  apk add --no-cache build-base curl git
  git config --global --add safe.directory '*'
  curl -fsS https://sh.rustup.rs | sh -s -- -y --profile minimal
  PATH=$HOME/.cargo/bin:$PATH
  # Rust links musl statically unless told, and then cannot make a shared library.
  export RUSTFLAGS="-C target-feature=-crt-static"
  ;;
win32-*)
  # Or the addon would need Visual C++'s runtime, which Node.js does not install.
  export RUSTFLAGS="-C target-feature=+crt-static"
  ;;
esac

rustup target add wasm32-unknown-unknown
# This goal links for an old glibc, and checks that.
case $1 in *-gnu) exec make test-install-node ;; esac

npm ci --ignore-scripts
npm run build
npm run dist -- dist "$1"
node node/test/package/install.mjs
