PARTS += fleet
fleet_MISSING := $(call lacks,cargo python3 node npm redis-server redis-cli valkey-server openssl)

FLEET_LANGUAGES = PYTHONPATH=python/tests $(PY_BIN)/pytest -q tests/fleet

.PHONY: fleet-members

fleet-members: $(TOOLS)/python/built build-node
	cargo build --locked -p caudao --all-features --example fleet_member

test-fleet: fleet-members
	cargo test --locked -p caudao --all-features --test fleet -- --test-threads=4
	$(FLEET_LANGUAGES) -n 2

stress-fleet: fleet-members
	CAUDAO_STRESS=1 cargo test --locked -p caudao --all-features --test fleet whatever_redis_holds
	CAUDAO_STRESS=1 $(FLEET_LANGUAGES) -k fault -rP --show-capture=stdout

lint-fleet: node_modules/.package-lock.json
	cargo clippy --locked -p caudao --all-features --test fleet -- -D warnings
	npx --no -- biome ci --error-on-warnings --colors=off tests/fleet/*.mjs

bench-fleet:
	cargo run --locked --release -p caudao-bench -- fleet
