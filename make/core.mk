PARTS += core
core_MISSING := $(call lacks,cargo)

test-core:
	cargo test --locked -p caudao --all-features
	RUSTFLAGS="--cfg caudao_loom" cargo test --locked -p caudao --no-default-features --test loom \
		--target-dir target/loom

.PHONY: test-clients-core
test-clients-core: $(CLIENT_SERVERS)/ready
	cargo test --locked -p caudao-clients --no-run
	$(WITH_SERVERS) cargo test --locked -p caudao-clients

lint-core:
	cargo fmt --all --check
	cargo clippy --locked -p caudao --all-features --all-targets -- -D warnings
	cargo clippy --locked -p caudao --no-default-features -- -D warnings
	cargo clippy --locked -p caudao-bench -- -D warnings
	cargo clippy --locked -p caudao-clients --tests -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked -p caudao --all-features --no-deps

# Writes each language's copy of the protocol's constants.
.PHONY: constants
constants:
	CAUDAO_WRITE=1 cargo test --locked -p caudao --features host --test constants

bench-core:
	cargo run --locked --release -p caudao-bench

# With overflow checks, which a release build would otherwise leave out.
stress-core:
	CAUDAO_STRESS=1 cargo test --locked --profile stress -p caudao --features host --test stress --test limiter --test operating

replay-core:
	cargo test --locked $(REPLAY_BUILD) -p caudao --test conformance --test wrappers

dist-core:
	cargo package --locked --allow-dirty --no-verify -p caudao
	mkdir -p dist
	cp target/package/caudao-$(VERSION).crate dist/

test-install-core: dist-core
	core/tests/install.sh dist/caudao-$(VERSION).crate

# It needs Rust's aarch64-unknown-linux-gnu target, and Debian's gcc-aarch64-linux-gnu and qemu-user.
.PHONY: test-arm64
test-arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
test-arm64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER = qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm64:
	cargo test --locked -p caudao --features serde --test conformance --test threads \
		--target aarch64-unknown-linux-gnu --target-dir target/arm64

# It needs cargo-mutants and the fleet's servers, and takes hours. ONLY=http.rs picks a file.
.PHONY: mutants
mutants:
	cargo mutants -p caudao --all-features --cargo-arg=--lib '--cargo-arg=--test=*' --timeout 300 \
		$(ONLY:%=--file %)
