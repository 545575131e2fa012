PARTS += release
release_MISSING := $(call lacks,actionlint shellcheck)

# Cargo.toml has the version. These are the only other places that cannot read it from there.
test-release:
	grep -q '^  "version": "$(VERSION)",$$' package.json
	grep -q '^  "version": "$(VERSION)",$$' package-lock.json
	[ "$$(grep -m1 '^## [0-9]' CHANGELOG.md)" = "## $(VERSION)" ]

# The installers are sourced under `set -e`, and pkg-config's flags are meant to be split.
lint-release:
	actionlint .github/workflows/*.yml
	shellcheck --shell=bash --severity=warning --exclude=SC1090,SC2046,SC2155,SC2164 \
		.ci/run $$(find .ci .github core ffi python -name '*.sh' -not -path '*/target/*')
