# The tests run on every supported Node.js. The machine's own serves if it is one of them.
NODES=
for major in 20 22 24; do
  if [[ "$(node --version 2>/dev/null)" == "v$major."* ]]; then
    NODES+=" node"
  else
    conda_environment "$SYSTEM_TOOLS/node$major" "nodejs=$major"
    NODES+=" $SYSTEM_TOOLS/node$major/bin/node"
  fi
done
export NODES
command -v npm >/dev/null || export PATH="$PATH:$SYSTEM_TOOLS/node24/bin"

# A Rust with WebAssembly's standard library, kept off the PATH, and a browser to run it in.
conda_environment "$SYSTEM_TOOLS/wasm-rust" rust=1.93.1 rust-std-wasm32-unknown-unknown
export WASM_RUST=$SYSTEM_TOOLS/wasm-rust
debian_packages chromium
