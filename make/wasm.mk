PARTS += wasm
WASM_TARGET := wasm32-unknown-unknown

# A toolchain that has that target. With rustup, `rustup target add` gives it to the usual one.
WASM_RUST ?= $(if $(call lacks,rustc),,$(shell rustc --print sysroot))
export WASM_RUST
WASM_LACKS := $(if $(wildcard $(WASM_RUST)/lib/rustlib/$(WASM_TARGET)),,rust-std-$(WASM_TARGET))
wasm_MISSING := $(strip $(node_MISSING) $(WASM_LACKS) $(call lacks,chromium))

test-wasm: build-node
	$(NEWEST_NODE) --conditions=browser --test --test-concurrency=2 --test-reporter=dot $(REPLAYS)
	$(NEWEST_NODE) --no-addons --test --test-concurrency=2 --test-reporter=dot \
	  $(patsubst %,node/test/%.test.mjs,events options registry slots)
	$(NEWEST_NODE) --test --test-concurrency=2 --test-reporter=dot node/test/wasm/*.test.mjs

lint-wasm:
	PATH="$(WASM_RUST)/bin:$$PATH" cargo clippy --locked -p caudao-node -p caudao-wasm -p caudao-wasm-macros \
	  --profile wasm --target $(WASM_TARGET) --target-dir target/wasm -- -D warnings
