PARTS += release
release_MISSING := $(call lacks,actionlint shellcheck)

# Cargo.toml has the version. These are the only other places that cannot read it from there.
test-release:
	grep -q '^  "version": "$(VERSION)",$$' package.json
	grep -q '^  "version": "$(VERSION)",$$' package-lock.json
	[ "$$(grep -m1 '^## [0-9]' CHANGELOG.md)" = "## $(VERSION)" ]

# On Linux with glibc, every package is linked for an old one, such as CentOS 7 and Amazon Linux 2
# can load. Each dist-PART begins with old-glibc-linker, and gives its archives to $(CHECK_GLIBC).
export OLDEST_GLIBC := 2.17
GLIBC_HOST := $(if $(call lacks,rustc),,$(subst -,_,$(filter %-linux-gnu,$(RUST_HOST))))
CHECK_GLIBC := $(if $(GLIBC_HOST),make/check-glibc.sh $(OLDEST_GLIBC),@:)
.PHONY: old-glibc-linker
old-glibc-linker:
ifdef GLIBC_HOST
old-glibc-linker: $(TOOLS)/zig/ready
FOR_OLD_GLIBC := dist-c dist-kotlin dist-node dist-python test-platforms-glibc
$(FOR_OLD_GLIBC): export CARGO_TARGET_$(shell echo $(GLIBC_HOST) | tr a-z A-Z)_LINKER = $(CURDIR)/make/old-glibc-cc.sh
$(FOR_OLD_GLIBC): export CC_$(GLIBC_HOST) = $(CURDIR)/make/old-glibc-cc.sh
endif

# The installers are sourced under `set -e`, and pkg-config's flags are meant to be split.
lint-release:
	actionlint .github/workflows/*.yml
	shellcheck --shell=bash --severity=warning --exclude=SC1090,SC2046,SC2155,SC2164 \
		.ci/run $$(find .ci .github core ffi make python -name '*.sh' -not -path '*/target/*')
