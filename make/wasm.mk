PARTS += wasm
WASM_TARGET := wasm32-unknown-unknown

# A toolchain that has that target. With rustup, `rustup target add` gives it to the usual one.
WASM_RUST ?= $(if $(call lacks,rustc),,$(shell rustc --print sysroot))
export WASM_RUST
WASM_LACKS := $(if $(wildcard $(WASM_RUST)/lib/rustlib/$(WASM_TARGET)),,rust-std-$(WASM_TARGET))
wasm_MISSING := $(strip $(node_MISSING) $(WASM_LACKS) $(call lacks,chromium))

.PHONY: constants-wasm pack-wasm test-platforms-wasm

node/test/platforms/node_modules/.package-lock.json: $(wildcard node/test/platforms/package*.json)
	npm ci --prefix node/test/platforms --no-audit --no-fund --loglevel=error

# The packages as they would be published, which the tests' apps install.
pack-wasm: build-node
	rm -rf target/npm
	npm run --silent dist -- target/npm

constants: constants-wasm
constants-wasm:
	CAUDAO_WRITE=1 cargo test --locked -p caudao-wasm

test-wasm: pack-wasm
	cargo test --locked -p caudao-wasm
	node node/scripts/size.mjs
	$(NEWEST_NODE) --conditions=browser --test --test-concurrency=2 --test-reporter=dot $(REPLAYS)
	$(NEWEST_NODE) --no-addons --test --test-concurrency=2 --test-reporter=dot \
	  $(patsubst %,node/test/%.test.mjs,bounds events options outcomes registry slots)
	$(NEWEST_NODE) --test --test-concurrency=2 --test-reporter=dot node/test/wasm/*.test.mjs

test-platforms: test-platforms-wasm
test-platforms-wasm: pack-wasm node/test/platforms/node_modules/.package-lock.json
	PATH="$(dir $(shell command -v $(NEWEST_NODE))):$$PATH" \
	  node --test --test-concurrency=1 --test-reporter=spec node/test/platforms/*.test.mjs

lint-wasm:
	PATH="$(WASM_RUST)/bin:$$PATH" cargo clippy --locked -p caudao-node -p caudao-wasm -p caudao-wasm-macros \
	  --profile wasm --target $(WASM_TARGET) --target-dir target/wasm -- -D warnings

bench-wasm: release-node
	node node/scripts/size.mjs
	$(NEWEST_NODE) bench/node/browser.mjs
