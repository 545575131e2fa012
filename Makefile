# Each file in make/ is one part of the project. It adds its name to PARTS, sets NAME_MISSING to any
# tool that it needs and cannot find, and defines GOAL-NAME for the goals below that apply to it.
# Whatever a part installs goes into .tools/.

GOALS := test lint bench replay stress dist test-install
TOOLS := $(CURDIR)/.tools
CLIENT_SERVERS := $(TOOLS)/client-servers
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
lacks = $(strip $(foreach tool,$(1),$(if $(shell command -v $(tool)),,$(tool))))

# CI replays few traces, for which an optimised build would take longer than it saves.
IS_CI := $(filter true,$(CI))
REPLAY_BUILD := $(if $(IS_CI),--all-features,--profile stress --features 'host serde tokio')

# These would override .cargo/config.toml.
unexport CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR

.DEFAULT_GOAL := test
.NOTPARALLEL:
.DELETE_ON_ERROR:

# Later parts use what these define.
FIRST := make/core.mk make/python.mk
include $(FIRST) $(filter-out $(FIRST),$(sort $(wildcard make/*.mk)))

READY := $(foreach part,$(PARTS),$(if $($(part)_MISSING),,$(part)))
SKIPPED := $(filter-out $(READY),$(PARTS))

.PHONY: $(GOALS) agreement clean $(foreach goal,$(GOALS),$(PARTS:%=$(goal)-%))

$(foreach goal,$(GOALS),$(eval $(goal): $(READY:%=$(goal)-%)))

$(GOALS):
	@$(foreach part,$(SKIPPED),echo "skipped $(part): it needs $($(part)_MISSING)";) \
	[ -z "$(SKIPPED)" ] || [ "$(CI)" != true ]

# Every language must make Rust's decisions in the same random traces.
TRACES ?= 100000
stress: agreement
agreement:
	rm -rf target/traces target/traces-calls
	cargo run --locked $(REPLAY_BUILD) -p caudao --example traces target/traces $(TRACES)
	CAUDAO_SCENARIOS=$(CURDIR)/target/traces CAUDAO_CALLS=$(CURDIR)/target/traces-calls $(MAKE) replay

clean:
	rm -rf target dist node/dist $(TOOLS)
