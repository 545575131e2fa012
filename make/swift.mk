PARTS += swift
swift_MISSING := $(call lacks,cargo swift)

SWIFT_BUILD := $(CURDIR)/target/swift
SWIFT_GENERATED := ffi/swift/Sources/CaudaoUniffi/CaudaoUniffi.swift \
	ffi/swift/Sources/CaudaoNative/include/CaudaoNative.h \
	ffi/swift/Sources/CaudaoNative/include/caudao_direct.h
SWIFT_SOURCES := Package.swift $(addprefix ffi/swift/,Sources/Caudao Sources/CaudaoURLSession \
	Tests Example LoopbackService) bench/swift/Package.swift bench/swift/Sources
SWIFT_DEBUG := --scratch-path $(SWIFT_BUILD)/package -Xlinker -L$(SWIFT_BUILD)/debug \
	-Xswiftc -warnings-as-errors
# The allocator's caches are off, since it counts what is in them as used.
SWIFT_TEST := GLIBC_TUNABLES=glibc.malloc.tcache_count=0 \
	swift test --skip-build --no-parallel $(SWIFT_DEBUG)
SWIFT_FORMAT := --recursive --configuration ffi/swift/.swift-format $(SWIFT_SOURCES)
SWIFT_BENCHMARK := --package-path bench/swift --scratch-path $(SWIFT_BUILD)/benchmark \
	-Xlinker -L$(CURDIR)/dist/swift

.PHONY: generate-swift bindings-swift library-swift xcframework format-swift
.PHONY: build-tests-swift replay-swift stress-swift dist-swift test-install-swift build-bench-swift

# The static library gets a folder of its own, or the linker would prefer the shared one.
generate-swift:
	cargo build --locked -p caudao-ffi -p caudao-bindgen
	mkdir -p $(SWIFT_BUILD)/debug
	cp -p target/debug/libcaudao_ffi.a $(SWIFT_BUILD)/debug
	target/debug/caudao-bindgen swift \
		target/debug/libcaudao_ffi.$(if $(filter Darwin,$(shell uname)),dylib,so) $(SWIFT_BUILD)/generated
	cp ffi/include/caudao_direct.h $(SWIFT_BUILD)/generated

# The generated files are committed, since SwiftPM cannot run Cargo for a package that depends on this.
bindings-swift: generate-swift
	for file in $(SWIFT_GENERATED); do cp $(SWIFT_BUILD)/generated/$${file##*/} $$file; done

library-swift:
	cargo build --locked --release -p caudao-ffi
	mkdir -p dist/swift
	cp -p target/release/libcaudao_ffi.a dist/swift

xcframework:
	ffi/swift/xcframework.sh

# SwiftPM does not notice a new Rust library, so the programs are removed and linked afresh.
build-tests-swift: generate-swift
	for file in $(SWIFT_GENERATED); do cmp $(SWIFT_BUILD)/generated/$${file##*/} $$file \
		|| { echo "$$file is stale: run 'make bindings-swift'"; exit 1; }; done
	rm -rf $(SWIFT_BUILD)/package/debug/CaudaoExample $(SWIFT_BUILD)/package/debug/*.xctest
	swift build --build-tests $(SWIFT_DEBUG)

test-swift: build-tests-swift
	$(SWIFT_TEST)
	swift run --skip-build $(SWIFT_DEBUG) CaudaoExample >$(SWIFT_BUILD)/example.txt 2>&1
	grep -q 'unknown: circuit "inventory" is open: 3 calls .* ServerError (HTTP 503)' $(SWIFT_BUILD)/example.txt
	test "$$(uname)" = Darwin || grep -q 'caudao: circuit "inventory" opened: 3 calls' $(SWIFT_BUILD)/example.txt
	grep -q '^inventory is open (consecutive_failures)' $(SWIFT_BUILD)/example.txt
	grep -q '^inventory is closed (probes_passed)' $(SWIFT_BUILD)/example.txt

replay-swift: build-tests-swift
	$(SWIFT_TEST) --filter 'ConformanceTests|CallCaseTests'

stress-swift: build-tests-swift
	CAUDAO_STRESS=1 $(SWIFT_TEST) --filter 'FlappingTests|MemoryTests'

# The package itself installs from its git URL.
dist-swift: library-swift

test-install-swift: dist-swift
	ffi/swift/test-install.sh

lint-swift:
	swift format lint --strict $(SWIFT_FORMAT)
	bash -n ffi/swift/xcframework.sh

format-swift:
	swift format --in-place $(SWIFT_FORMAT)

build-bench-swift: library-swift rust-baseline
	rm -f $(SWIFT_BUILD)/benchmark/release/Benchmark
	swift build -c release $(SWIFT_BENCHMARK)

# ONLY=rejection picks the rows whose names have that text.
bench-swift: build-bench-swift
	swift run -c release --skip-build $(SWIFT_BENCHMARK) Benchmark $$($(RUST_BASELINE)) '$(ONLY)'
