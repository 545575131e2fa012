# Other platforms than this machine's, which are too slow for `make test`. Each part adds its
# test-platforms-NAME as a prerequisite. docs/platforms.md lists the tools that they need.
NATIVE_PLATFORMS := $(patsubst %,test-platforms-%,windows musl macos glibc)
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
		rust-std-x86_64-unknown-linux-gnu rust-std-aarch64-apple-darwin rust-std-x86_64-apple-darwin)

$(TOOLS)/zig/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q ziglang==0.15.2 cargo-zigbuild==0.24.0
	touch $@

WINDOWS := x86_64-pc-windows-gnu
WINDOWS_CC := x86_64-w64-mingw32-gcc
WINDOWS_CARGO = $(CROSS_ENV) RUSTC_BOOTSTRAP=1 cargo $(1) $(BUILD_STD) --locked --target $(WINDOWS)

$(TOOLS)/wine/ready: tests/platforms/process_prng.c
	wine wineboot --init
	$(WINDOWS_CC) -shared $< -o $(@D)/drive_c/windows/system32/bcryptprimitives.dll
	touch $@

test-platforms-windows: export WINEPREFIX = $(TOOLS)/wine
test-platforms-windows: export WINEDEBUG = -all
test-platforms-windows: export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER = wine
test-platforms-windows: $(TOOLS)/wine/ready | $(CROSS_RUST)
	$(call WINDOWS_CARGO,test) -p caudao --all-features --no-fail-fast --tests

MUSL := x86_64-unknown-linux-musl
# Linked statically, as is Rust's habit, musl could not make a shared library.
MUSL_CARGO = $(CROSS_ENV) RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Ctarget-feature=-crt-static \
	cargo-zigbuild $(1) $(BUILD_STD) --locked --target $(MUSL)

test-platforms-musl: $(TOOLS)/zig/ready | $(CROSS_RUST)
	$(call MUSL_CARGO,test) -p caudao --all-features --no-fail-fast --tests
