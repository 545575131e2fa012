PARTS += c cpp
c_MISSING := $(call lacks,cargo cc)
cpp_MISSING := $(call lacks,cargo cc c++ cmake pkg-config)

PREFIX ?= /usr/local
C_BUILD := $(CURDIR)/target/c
C_SOURCES := $(wildcard ffi/c/tests/*.[ch] ffi/c/examples/*.c bench/c/*.[ch] tests/platforms/*.c)
CPP_SOURCES := $(wildcard ffi/c/include/*.hpp ffi/c/tests/*.cpp bench/c/*.cpp)
RUST_HOST = $(shell rustc --print host-tuple)
# Prints the overhead of a healthy Rust call.
RUST_BASELINE := target/release/examples/baseline

C_PACKAGE = caudao-c-$(shell cargo pkgid -p caudao-c | sed 's/.*[\#@]//')-$(RUST_HOST)
C_TESTS := $(basename $(notdir $(wildcard ffi/c/tests/*.c)))

# Builds the tests $(2) with the sanitizers $(1), against the library in folder $(3), and runs them.
run-c-tests = set -e; for test in $(2); do \
	cc -g -O1 -Wall -Wextra -Werror -fsanitize=$(1) -fno-sanitize-recover=all -Iffi/c/include \
		ffi/c/tests/$$test.c $(3)/$(RUST_HOST)/debug/libcaudao_c.a -pthread -ldl -lm -o $(3)/$$test; \
	ASAN_OPTIONS=detect_leaks=1 $(3)/$$test; \
	done
comma := ,
run-c-tests-asan = $(call run-c-tests,address$(comma)undefined,$(1),$(C_BUILD))

.PHONY: install-c header-c rust-baseline asan-library-c replay-c race-c stress-c
.PHONY: build-bench-c records-c installed-c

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

# The shared cases, in a form that C reads with no library.
C_RECORDS := cargo run -q --locked -p caudao-c --example records
records-c:
	mkdir -p $(C_BUILD)
	$(C_RECORDS) "$${CAUDAO_SCENARIOS:-tests/scenarios}"/*.json >$(C_BUILD)/scenarios.records
	$(C_RECORDS) tests/http/cases.json >$(C_BUILD)/http.records

installed-c:
	rm -rf $(C_BUILD)/installed
	ffi/c/install.sh $(C_BUILD)/installed dev

test-c: asan-library-c records-c installed-c
	cargo test --locked -p caudao-c --test header
	$(call run-c-tests-asan,$(C_TESTS))
	ffi/c/tests/installed.sh $(C_BUILD)/installed

test-cpp: installed-c
	ffi/c/tests/installed-cpp.sh $(C_BUILD)/installed

replay-c: asan-library-c records-c
	$(call run-c-tests-asan,conformance)

# The standard library is rebuilt, since ThreadSanitizer must see every lock and atomic. GCC 12's
# runtime has no __tsan_memcpy, and watches memcpy itself.
race-c: | $(TOOLS)/cross-rust
	RUSTC=$(CROSS_RUST)/bin/rustc RUSTC_BOOTSTRAP=1 \
		RUSTFLAGS="-Zsanitizer=thread -Zexternal-clangrt -Cllvm-args=-tsan-instrument-memintrinsics=0" \
		$(CROSS_RUST)/bin/cargo rustc -Zbuild-std --locked -p caudao-c --lib --crate-type staticlib \
		--target $(RUST_HOST) --target-dir $(C_BUILD)/race
	$(call run-c-tests,thread,threads,$(C_BUILD)/race)

# Threads under ThreadSanitizer, and long random runs under AddressSanitizer. It needs micromamba.
stress-c: export CAUDAO_STRESS = 1
stress-c: asan-library-c race-c
	$(call run-c-tests-asan,threads fuzz memory)

dist-c: old-glibc-linker
	rm -rf $(C_BUILD)/$(C_PACKAGE)
	ffi/c/install.sh $(C_BUILD)/$(C_PACKAGE)
	cp LICENSE ffi/c/README.md $(C_BUILD)/$(C_PACKAGE)
	mkdir -p dist
	tar -czf dist/$(C_PACKAGE).tar.gz -C $(C_BUILD) $(C_PACKAGE)
	$(CHECK_GLIBC) dist/$(C_PACKAGE).tar.gz

# Runs the test $(1) on the archive, unpacked outside the checkout.
on-c-archive = set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	tar -xzf dist/$(C_PACKAGE).tar.gz -C "$$folder"; $(1) "$$folder/$(C_PACKAGE)"

test-install-c: dist-c
	$(call on-c-archive,ffi/c/tests/installed.sh)

test-install-cpp: dist-c
	$(call on-c-archive,ffi/c/tests/installed-cpp.sh)

lint-c:
	cargo clippy --locked -p caudao-c --all-targets -- -D warnings
	clang-format --style=file:ffi/c/.clang-format --dry-run -Werror $(C_SOURCES) $(CPP_SOURCES)
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability \
		--library=posix -Iffi/c/include $(filter %.c %.cpp,$(C_SOURCES) $(CPP_SOURCES))

rust-baseline:
	cargo build --locked --release -p caudao-c --example baseline

build-bench-c: rust-baseline
	ffi/c/install.sh $(C_BUILD)/bench
	cd $(C_BUILD)/bench && for library in libcaudao.a libcaudao.so; do \
		cc -O2 -Iinclude $(CURDIR)/bench/c/overhead.c lib/$$library -Wl,-rpath,$$PWD/lib \
			-pthread -ldl -lm -o with-$$library || exit; \
	done
	cd $(C_BUILD)/bench && c++ -std=c++17 -O2 -Iinclude $(CURDIR)/bench/c/guard.cpp lib/libcaudao.a \
		-pthread -ldl -lm -o guard

# ONLY may be healthy, features, rejections, failures, start or cpp.
bench-c: build-bench-c
ifneq ($(ONLY),cpp)
	set -e; rust=$$($(RUST_BASELINE)); for library in libcaudao.a libcaudao.so; do \
		echo "C, $$library"; $(C_BUILD)/bench/with-$$library $$rust $(ONLY); \
	done
endif
	$(if $(filter-out cpp,$(ONLY)),,$(C_BUILD)/bench/guard)
