PARTS += c
c_MISSING := $(call lacks,cargo cc c++ pkg-config)
c_MISSING := $(or $(c_MISSING),$(shell pkg-config --exists jansson || echo jansson))

PREFIX ?= /usr/local
C_BUILD := $(CURDIR)/target/c
C_SOURCES := $(wildcard ffi/c/tests/*.[ch] ffi/c/examples/*.c bench/c/*.c)
RUST_HOST = $(shell rustc --print host-tuple)
# Prints the overhead of a healthy Rust call.
RUST_BASELINE := target/release/examples/baseline

C_PACKAGE = caudao-c-$(shell cargo pkgid -p caudao-c | sed 's/.*[\#@]//')-$(RUST_HOST)
C_TESTS := $(basename $(notdir $(wildcard ffi/c/tests/*.c)))

# A Rust with the rust-src component, for the race detector.
RACE_RUST ?= $(TOOLS)/race-rust

# Builds the tests $(2) with the sanitizers $(1), against the library in folder $(3), and runs them.
run-c-tests = set -e; for test in $(2); do \
	cc -g -O1 -Wall -Wextra -Werror -fsanitize=$(1) -fno-sanitize-recover=all -Iffi/c/include \
		ffi/c/tests/$$test.c $(3)/$(RUST_HOST)/debug/libcaudao_c.a \
		$$(pkg-config --cflags --libs jansson) -pthread -ldl -lm -o $(3)/$$test; \
	ASAN_OPTIONS=detect_leaks=1 $(3)/$$test; \
	done
comma := ,
run-c-tests-asan = $(call run-c-tests,address$(comma)undefined,$(1),$(C_BUILD))

.PHONY: install-c header-c rust-baseline asan-library-c replay-c race-c stress-c
.PHONY: build-bench-c dist-c test-install-c

install-c:
	ffi/c/install.sh "$(PREFIX)"

header-c:
	CAUDAO_WRITE_HEADER=1 cargo test --locked -p caudao-c --test header

# The Rust code is instrumented too, or a use after free inside it would go unseen. That flag is
# unstable, hence RUSTC_BOOTSTRAP. The C compiler supplies the sanitizer's runtime.
asan-library-c:
	RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=address -Zexternal-clangrt" \
		cargo rustc --locked -p caudao-c --lib --crate-type staticlib \
		--target $(RUST_HOST) --target-dir $(C_BUILD)

test-c: asan-library-c
	cargo test --locked -p caudao-c --test header
	$(call run-c-tests-asan,$(C_TESTS))
	rm -rf $(C_BUILD)/installed
	ffi/c/install.sh $(C_BUILD)/installed dev
	ffi/c/tests/installed.sh $(C_BUILD)/installed

replay-c: asan-library-c
	$(call run-c-tests-asan,conformance)

$(TOOLS)/race-rust:
	micromamba create -q -y -p $@ -c conda-forge rust=1.93.1 rust-src=1.93.1

# The standard library is rebuilt, since ThreadSanitizer must see every lock and atomic. GCC 12's
# runtime has no __tsan_memcpy, and watches memcpy itself.
race-c: | $(RACE_RUST)
	RUSTC=$(RACE_RUST)/bin/rustc RUSTC_BOOTSTRAP=1 \
		RUSTFLAGS="-Zsanitizer=thread -Zexternal-clangrt -Cllvm-args=-tsan-instrument-memintrinsics=0" \
		$(RACE_RUST)/bin/cargo rustc -Zbuild-std --locked -p caudao-c --lib --crate-type staticlib \
		--target $(RUST_HOST) --target-dir $(C_BUILD)/race
	$(call run-c-tests,thread,threads,$(C_BUILD)/race)

stress-c: export CAUDAO_STRESS = 1
stress-c: asan-library-c race-c
	$(call run-c-tests-asan,threads fuzz memory)

dist-c:
	rm -rf $(C_BUILD)/$(C_PACKAGE)
	ffi/c/install.sh $(C_BUILD)/$(C_PACKAGE)
	cp LICENSE ffi/c/README.md $(C_BUILD)/$(C_PACKAGE)
	mkdir -p dist
	tar -czf dist/$(C_PACKAGE).tar.gz -C $(C_BUILD) $(C_PACKAGE)

test-install-c: dist-c
	set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	tar -xzf dist/$(C_PACKAGE).tar.gz -C "$$folder"; \
	ffi/c/tests/installed.sh "$$folder/$(C_PACKAGE)"

lint-c:
	cargo clippy --locked -p caudao-c --all-targets -- -D warnings
	clang-format --style=file:ffi/c/.clang-format --dry-run -Werror $(C_SOURCES)
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability \
		--library=posix -Iffi/c/include $(filter %.c,$(C_SOURCES))

rust-baseline:
	cargo build --locked --release -p caudao-c --example baseline

build-bench-c: rust-baseline
	ffi/c/install.sh $(C_BUILD)/bench
	cd $(C_BUILD)/bench && for library in libcaudao.a libcaudao.so; do \
		cc -O2 -Iinclude $(CURDIR)/bench/c/overhead.c lib/$$library -Wl,-rpath,$$PWD/lib \
			-pthread -ldl -lm -o with-$$library || exit; \
	done

bench-c: build-bench-c
	set -e; for library in libcaudao.a libcaudao.so; do \
		echo "C, $$library"; $(C_BUILD)/bench/with-$$library $$($(RUST_BASELINE)); \
	done
