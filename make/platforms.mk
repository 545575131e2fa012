# Other platforms than this machine's, which are too slow for `make test`. Each part adds its
# test-platforms-NAME as a prerequisite. docs/platforms.md lists the tools that they need.
NATIVE_PLATFORMS := $(patsubst %,test-platforms-%,windows musl macos glibc oldest)
.PHONY: test-platforms $(NATIVE_PLATFORMS)
test-platforms: $(NATIVE_PLATFORMS)

CROSS_BUILD := $(CURDIR)/target/cross
CROSS_RUST := $(TOOLS)/cross-rust
CROSS_ENV := PATH="$(CROSS_RUST)/bin:$(TOOLS)/zig/bin:$$PATH" CARGO_TARGET_DIR=$(CROSS_BUILD) \
	CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
# conda-forge has no standard library for Windows's GNU target or for musl, so those are built.
BUILD_STD := -Zbuild-std=std,panic_unwind

$(CROSS_RUST):
	micromamba create -q -y -p $@ -c conda-forge --no-deps $(patsubst %,%=1.93.1,rust rust-src \
		rust-std-x86_64-unknown-linux-gnu rust-std-aarch64-apple-darwin)

$(TOOLS)/zig/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q ziglang==0.15.2 cargo-zigbuild==0.24.0
	touch $@

# The fleet's tests on Redis start Linux's own servers, so only those on files run here.
CROSS_CORE_TESTS := -p caudao --all-features --no-fail-fast --lib --test '*' -- --skip redis
CROSS_C_LIBRARY := -p caudao-c --lib

# Builds C's tests with the command $(1), and runs each as $(2). `memory` needs AddressSanitizer.
cross-c-tests = set -e; for test in $(filter-out memory,$(C_TESTS)); do \
	$(firstword $(1)) -O1 -Wall -Wextra -Werror -Iffi/c/include ffi/c/tests/$$test.c \
		$(wordlist 2,99,$(1)) -pthread -lm -o $(CROSS_BUILD)/c-test.exe; \
	$(2) $(CROSS_BUILD)/c-test.exe; \
	done

WINDOWS := x86_64-pc-windows-gnu
WINDOWS_CC := x86_64-w64-mingw32-gcc
WINDOWS_BUILT := $(CROSS_BUILD)/$(WINDOWS)/debug
# It gives a closing fleet 2,200 files to write in the little time that one has.
TOO_SLOW_IN_WINE := beside_many_circuits
WINDOWS_CARGO = $(CROSS_ENV) RUSTC_BOOTSTRAP=1 cargo $(1) $(BUILD_STD) --locked --target $(WINDOWS)

$(TOOLS)/wine/ready: tests/platforms/process_prng.c
	wine wineboot --init
	$(WINDOWS_CC) -shared $< -o $(@D)/drive_c/windows/system32/bcryptprimitives.dll
	touch $@

test-platforms-windows: export WINEPREFIX = $(TOOLS)/wine
test-platforms-windows: export WINEDEBUG = -all
test-platforms-windows: export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER = wine
test-platforms-windows: $(TOOLS)/wine/ready records-c | $(CROSS_RUST)
	$(call WINDOWS_CARGO,test) $(CROSS_CORE_TESTS) --skip $(TOO_SLOW_IN_WINE)
	$(call WINDOWS_CARGO,build) $(CROSS_C_LIBRARY)
	$(call cross-c-tests,$(WINDOWS_CC) -static $(WINDOWS_BUILT)/caudao_c.dll,WINEPATH=$(WINDOWS_BUILT) wine)

MUSL := x86_64-unknown-linux-musl
MUSL_BUILT := $(CROSS_BUILD)/$(MUSL)/debug
# Linked statically, as is Rust's habit, musl could not make a shared library.
MUSL_CARGO = $(CROSS_ENV) RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Ctarget-feature=-crt-static \
	cargo-zigbuild $(1) $(BUILD_STD) --locked --target $(MUSL)

test-platforms-musl: $(TOOLS)/zig/ready records-c | $(CROSS_RUST)
	$(call MUSL_CARGO,test) $(CROSS_CORE_TESTS)
	$(call MUSL_CARGO,build) $(CROSS_C_LIBRARY)
	ln -sf libcaudao_c.so $(MUSL_BUILT)/libcaudao.so.0
	$(call cross-c-tests,musl-gcc $(MUSL_BUILT)/libcaudao_c.so,LD_LIBRARY_PATH=$(MUSL_BUILT))

MACOS := aarch64-apple-darwin
MACOS_CARGO = $(CROSS_ENV) cargo-zigbuild $(1) --locked --target $(MACOS) --lib
# A fleet reads the system's certificates through two frameworks of Apple's SDK, which is not free
# to fetch. Empty ones stand in, since an addon's symbols are looked up as it loads.
MACOS_FRAMEWORKS := $(foreach name,Security CoreFoundation,$(CROSS_BUILD)/frameworks/$(name).framework/$(name))
MACOS_ADDON := -- -Lframework=$(CROSS_BUILD)/frameworks -Clink-arg=-Wl,-undefined,dynamic_lookup

$(MACOS_FRAMEWORKS): | $(TOOLS)/zig/ready
	mkdir -p $(@D)
	$(TOOLS)/zig/bin/python -m ziglang cc -target aarch64-macos -shared -x c /dev/null -o $@

# None of these can run here, so they are only linked.
test-platforms-macos: $(MACOS_FRAMEWORKS) | $(CROSS_RUST)
	$(call MACOS_CARGO,build) -p caudao-c -p caudao-ffi
	$(call MACOS_CARGO,rustc) -p caudao-node $(MACOS_ADDON)
	PYO3_CROSS_PYTHON_VERSION=3.12 PYO3_BUILD_EXTENSION_MODULE=1 \
		$(call MACOS_CARGO,rustc) -p caudao-python $(MACOS_ADDON)
	$(TOOLS)/zig/bin/python -m ziglang cc -target aarch64-macos -pedantic -Wall -Wextra -Werror \
		-Iffi/c/include ffi/c/examples/loopback.c $(CROSS_BUILD)/$(MACOS)/debug/libcaudao_c.dylib \
		-o $(CROSS_BUILD)/$(MACOS)/loopback

$(TOOLS)/old-glibc:
	micromamba create -q -y -p $@ -c conda-forge --no-deps sysroot_linux-64=$(OLDEST_GLIBC)

# The library is linked as `make dist` links it, and loaded by that glibc itself.
OLD_GLIBC_LIB := $(TOOLS)/old-glibc/x86_64-conda-linux-gnu/sysroot/lib64
test-platforms-glibc: old-glibc-linker records-c | $(TOOLS)/old-glibc
	CARGO_TARGET_DIR=$(CROSS_BUILD)/glibc ffi/c/install.sh $(CROSS_BUILD)/glibc dev
	$(call cross-c-tests,make/old-glibc-cc.sh $(CROSS_BUILD)/glibc/lib/libcaudao.so, \
		$(OLD_GLIBC_LIB)/ld-linux-x86-64.so.2 --library-path $(OLD_GLIBC_LIB):$(CROSS_BUILD)/glibc/lib)

# A project whose lock file is old gets the earliest versions that the crate allows.
OLDEST := $(CROSS_BUILD)/oldest
test-platforms-oldest:
	mkdir -p $(OLDEST)/src && touch $(OLDEST)/src/lib.rs
	printf '[workspace]\n[package]\nname = "oldest"\nedition = "2024"\n' >$(OLDEST)/Cargo.toml
	set -e; cd $(OLDEST); \
	for features in "" "$$(sed -n '/^\[features/,/^$$/s/ = .*//p' $(CURDIR)/core/Cargo.toml | xargs)"; do \
		rm -f Cargo.lock; \
		cargo add -q --path $(CURDIR)/core --features "$$features"; \
		RUSTC_BOOTSTRAP=1 cargo generate-lockfile -q -Zminimal-versions; \
		cargo check -q --locked --keep-going; \
	done
