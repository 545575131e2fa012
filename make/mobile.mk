PARTS += mobile
MOBILE_TARGETS := aarch64-linux-android aarch64-apple-ios
MOBILE_MOST_BYTES := 1000000

# A toolchain that has those targets. With rustup, `rustup target add` gives them to the usual one.
MOBILE_RUST ?= $(if $(call lacks,rustc),,$(shell rustc --print sysroot))
MOBILE_CARGO := RUSTC=$(MOBILE_RUST)/bin/rustc CARGO_TARGET_DIR=target/mobile $(MOBILE_RUST)/bin/cargo
mobile_MISSING := $(strip $(foreach target,$(MOBILE_TARGETS), \
	$(if $(wildcard $(MOBILE_RUST)/lib/rustlib/$(target)),,rust-std-$(target))))

.PHONY: mobile-size aar

# Static libraries, because linking for a phone needs the NDK or Xcode. They are unoptimized, but
# stay in the release profile so as to share the procedural macros that mobile-size has built.
test-mobile: mobile-size
	for target in $(MOBILE_TARGETS); do \
		$(MOBILE_CARGO) rustc --locked --release -p caudao-ffi --lib --crate-type staticlib \
			--config profile.release.opt-level=0 --target $$target || exit; \
	done
	$(MOBILE_CARGO) tree --locked -p caudao-ffi --edges normal,no-proc-macro --prefix none \
		$(MOBILE_TARGETS:%=--target %) >target/mobile/crates.txt
	grep -q '^caudao v' target/mobile/crates.txt
	! grep -E '^(tokio|redis)' target/mobile/crates.txt

# With a target named, this shares its procedural macros with the builds above.
mobile-size: MOBILE_HOST = $(shell $(MOBILE_RUST)/bin/rustc --print host-tuple)
mobile-size:
	$(MOBILE_CARGO) rustc --locked --release -p caudao-ffi --lib --crate-type cdylib --target $(MOBILE_HOST)
	@bytes=$$(wc -c <target/mobile/$(MOBILE_HOST)/release/$(KOTLIN_LIBRARY)); \
	echo "the stripped library is" $$bytes "bytes, and must be under $(MOBILE_MOST_BYTES)"; \
	[ $$bytes -lt $(MOBILE_MOST_BYTES) ]

lint-mobile:
	for script in ffi/kotlin/*.sh; do bash -n $$script || exit; done

bench-mobile: mobile-size

aar: dist-kotlin
	ffi/kotlin/aar.sh dist/caudao-$(VERSION).jar dist/caudao-$(VERSION).aar
