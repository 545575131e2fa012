PARTS += fleet
fleet_MISSING := $(call lacks,cargo)

# Without these, only the tests on files run.
FLEET_LACKS := $(if $(filter true,$(CI)),,$(call lacks,redis-server redis-cli valkey-server openssl))
FLEET_LANGUAGES_LACK := $(if $(filter true,$(CI)),,$(call lacks,python3 node npm))
FLEET_LANGUAGES = PYTHONPATH=python/tests $(PY_BIN)/pytest -q tests/fleet/test_languages.py

.PHONY: fleet-members test-fleet-traffic

fleet-members: $(TOOLS)/python/built build-node
	cargo build --locked -p caudao --all-features --example fleet_member

test-fleet: $(if $(FLEET_LANGUAGES_LACK),,fleet-members)
	$(if $(FLEET_LACKS),@echo "skipped the fleet's tests on Redis: they need $(FLEET_LACKS)")
	cargo test --locked -p caudao --all-features --test fleet -- --test-threads=6 \
		$(if $(FLEET_LACKS),--skip redis)
	$(if $(FLEET_LANGUAGES_LACK), \
		@echo "skipped the fleet of several languages: it needs $(FLEET_LANGUAGES_LACK)", \
		$(FLEET_LANGUAGES) -n 3)

# It takes about a quarter of an hour.
test-fleet-traffic: build-node | $(UV)
	@$(call python_env,python-fleet,$(PYTHON),test-fleet-traffic)
	@$(call python_wheel,python-fleet,--release)
	PYTHONPATH=python/tests $(TOOLS)/python-fleet/bin/pytest -q -rP --show-capture=stdout \
		tests/fleet/traffic $(if $(ONLY),-k '$(ONLY)')

stress-fleet: fleet-members test-fleet-traffic
	CAUDAO_STRESS=1 cargo test --locked --profile stress -p caudao --features redis --lib share
	CAUDAO_STRESS=1 cargo test --locked -p caudao --all-features --test fleet whatever_
	CAUDAO_STRESS=1 $(FLEET_LANGUAGES) -k fault -rP --show-capture=stdout

lint-fleet: node_modules/.package-lock.json
	cargo clippy --locked -p caudao --all-features --test fleet -- -D warnings
	npx --no -- biome ci --error-on-warnings --colors=off tests/fleet

bench-fleet:
	cargo run --locked --release -p caudao-bench -- fleet
