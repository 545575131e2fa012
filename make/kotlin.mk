PARTS += kotlin
kotlin_MISSING := $(call lacks,cargo javac mvn)

KOTLIN_MAVEN := mvn --batch-mode --no-transfer-progress -Drevision=$(VERSION)
KOTLIN_LOCAL := $(KOTLIN_MAVEN) -Dmaven.repo.local=$(TOOLS)/maven
KOTLIN_CRATES := --locked -p caudao-ffi -p caudao-bindgen
KOTLIN_BUILD := ffi/kotlin/target

# The folder in which JNA looks for this machine's library.
KOTLIN_SYSTEM := $(shell uname -s | tr A-Z a-z)
KOTLIN_PLATFORM := $(KOTLIN_SYSTEM)-$(subst arm64,aarch64,$(subst _,-,$(shell uname -m)))
KOTLIN_LIBRARY := libcaudao_ffi.$(if $(filter darwin,$(KOTLIN_SYSTEM)),dylib,so)

.PHONY: kotlin-bindings kotlin-debug-library kotlin-release-library
.PHONY: dist-kotlin install-kotlin example-kotlin format-kotlin
.PHONY: replay-kotlin stress-kotlin test-install-kotlin test-clients-kotlin test-platforms-kotlin

# The release library is stripped of what the generator reads.
kotlin-bindings:
	cargo build $(KOTLIN_CRATES)
	target/debug/caudao-bindgen kotlin target/debug/$(KOTLIN_LIBRARY) $(KOTLIN_BUILD)/uniffi

kotlin-debug-library: kotlin-bindings
	mkdir -p $(KOTLIN_BUILD)/native/$(KOTLIN_PLATFORM)
	cp target/debug/$(KOTLIN_LIBRARY) $(KOTLIN_BUILD)/native/$(KOTLIN_PLATFORM)/

kotlin-release-library: kotlin-bindings
	cargo build --locked --release -p caudao-ffi
	mkdir -p $(KOTLIN_BUILD)/native/$(KOTLIN_PLATFORM)
	cp target/release/$(KOTLIN_LIBRARY) $(KOTLIN_BUILD)/native/$(KOTLIN_PLATFORM)/

test-kotlin: kotlin-debug-library
	$(KOTLIN_LOCAL) -f ffi/kotlin verify

test-clients-kotlin: kotlin-debug-library $(CLIENT_SERVERS)/ready
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet -Dmaven.test.skip install
	$(WITH_SERVERS) $(KOTLIN_LOCAL) -f ffi/kotlin/client-test test

$(TOOLS)/gradle-program:
	micromamba create -q -y -p $@ -c conda-forge --no-deps gradle=9.3.1

test-platforms: test-platforms-kotlin
test-platforms-kotlin: test-install-kotlin | $(TOOLS)/gradle-program
	PATH="$(TOOLS)/gradle-program/bin:$$PATH" GRADLE_USER_HOME=$(TOOLS)/gradle \
		ffi/kotlin/test-android.sh dist/caudao-$(VERSION).jar

replay-kotlin: kotlin-$(if $(IS_CI),debug,release)-library
	$(if $(CAUDAO_SCENARIOS),CAUDAO_SCENARIOS='$(abspath $(CAUDAO_SCENARIOS))') \
		$(if $(CAUDAO_CALLS),CAUDAO_CALLS='$(abspath $(CAUDAO_CALLS))') \
		$(KOTLIN_LOCAL) -f ffi/kotlin test -Dtest=ConformanceTest,SharedCallsTest -Dlongest=1h

stress-kotlin: kotlin-release-library
	$(KOTLIN_LOCAL) -f ffi/kotlin test -Dtest=StressTest,MemoryStress -Dlongest=1h \
		-Dcaudao.scale=100 -Dheap='-Xms256m -Xmx256m -XX:+AlwaysPreTouch'

# Clippy as part of a build. `cargo clippy` would compile the generator's many dependencies twice.
lint-kotlin:
	RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings cargo build $(KOTLIN_CRATES)
	$(KOTLIN_LOCAL) -f ffi/kotlin ktlint:check

format-kotlin:
	$(KOTLIN_LOCAL) -f ffi/kotlin ktlint:format

example-kotlin: kotlin-debug-library
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet test-compile exec:exec

bench-kotlin: kotlin-release-library
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet -Dmaven.test.skip install
	$(KOTLIN_LOCAL) -f bench/kotlin --quiet compile exec:exec -Donly='$(ONLY)'

dist-kotlin: old-glibc-linker kotlin-release-library
	$(KOTLIN_LOCAL) -f ffi/kotlin -Dmaven.test.skip -Psources package
	mkdir -p dist
	cp $(KOTLIN_BUILD)/caudao-$(VERSION).jar dist/
	cp $(KOTLIN_BUILD)/caudao-$(VERSION)-sources.jar dist/
	cp $(KOTLIN_BUILD)/.flattened-pom.xml dist/caudao-$(VERSION).pom
	$(CHECK_GLIBC) dist/caudao-$(VERSION).jar

test-install-kotlin: dist-kotlin
	ffi/kotlin/test-install.sh $(VERSION)

# Into the user's own Maven repository, where their projects will find it.
install-kotlin: kotlin-release-library
	$(KOTLIN_MAVEN) -f ffi/kotlin -Dmaven.test.skip -Psources install
