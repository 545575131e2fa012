PARTS += node
node_MISSING := $(call lacks,cargo node npm)

# The Node.js programs that run the tests. One build serves them all.
NODES ?= node
# The peers need Node.js 22, so benchmarks run on the last of them.
NEWEST_NODE = $(lastword $(NODES))
REPLAYS := node/test/conformance.test.mjs node/test/calls.test.mjs

.PHONY: build-node release-node replay-node test-clients-node stress-node dist-node test-install-node

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

node/test/clients/node_modules/.package-lock.json: $(wildcard node/test/clients/package*.json)
	npm ci --prefix node/test/clients --ignore-scripts --no-audit --no-fund --loglevel=error

build-node: node_modules/.package-lock.json
	CAUDAO_PROFILE=dev npm run --silent build

release-node: node_modules/.package-lock.json
	npm run --silent build

# Packing builds node/dist anew, so the tests of the package take turns. One leaves it without
# WebAssembly, which later goals need.
test-node: build-node
	@set -ex; for node in $(NODES); do \
	  $$node --test --test-concurrency=2 --test-reporter=dot node/test/*.test.mjs; \
	  $$node node_modules/jest/bin/jest.js --runInBand --verbose=false --rootDir node/test/jest; \
	done
	node --test --test-concurrency=1 --test-reporter=dot node/test/package/*.test.mjs
	CAUDAO_PROFILE=dev npm run --silent build

# Several of these clients need Node.js 22.
test-clients-node: build-node node/test/clients/node_modules/.package-lock.json $(CLIENT_SERVERS)/ready
	$(WITH_SERVERS) $(NEWEST_NODE) --test --test-concurrency=1 --test-reporter=dot \
	  node/test/clients/*.test.mjs

lint-node: node_modules/.package-lock.json
	cargo clippy --locked -p caudao-node -- -D warnings
	npx --no -- biome ci --error-on-warnings node bench/node
	npx --no -- tsc -p node --noEmit

# ONLY='^wrap|failure' picks cases by a pattern, and ONLY=scale what is not the cost of a call.
bench-node: release-node
	$(NEWEST_NODE) bench/node/run.mjs '$(ONLY)'
	$(if $(filter-out scale,$(ONLY)),,$(NEWEST_NODE) bench/node/scale.mjs)

replay-node: $(if $(IS_CI),build-node,release-node)
	$(NEWEST_NODE) --test --test-reporter=spec $(REPLAYS)
	$(if $(WASM_LACKS),,$(NEWEST_NODE) --conditions=browser --test --test-reporter=spec $(REPLAYS))

stress-node: release-node
	CAUDAO_STRESS=1 $(NEWEST_NODE) --test --test-concurrency=2 --test-reporter=spec \
	  node/test/*.test.mjs

dist-node: old-glibc-linker release-node
	npm run --silent dist -- dist
	$(CHECK_GLIBC) dist/caudao-linux-*-gnu-$(VERSION).tgz

test-install-node: dist-node
	node node/test/package/install.mjs
