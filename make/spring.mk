PARTS += spring
spring_MISSING := $(kotlin_MISSING)

SPRING_BUILD := ffi/spring/target
SPRING_ARTIFACT := caudao-spring-boot-starter-$(VERSION)
SPRING_LIBRARY := $(KOTLIN_BUILD)/caudao-$(VERSION).jar
SPRING_LIBRARY_SOURCES = Cargo.lock ffi/kotlin/pom.xml $(shell find core/src ffi/src ffi/kotlin/src/main -type f)

.PHONY: spring-library format-spring install-spring test-platforms-spring

# `make test` has just built this JAR, and Maven would compile all of its Kotlin again.
$(SPRING_LIBRARY): $(SPRING_LIBRARY_SOURCES)
	$(MAKE) kotlin-debug-library
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet -Dmaven.test.skip -Dmaven.jar.forceCreation package

spring-library: $(SPRING_LIBRARY)
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet install:install-file -Dfile=$(CURDIR)/$< \
		-DpomFile=$(CURDIR)/$(KOTLIN_BUILD)/.flattened-pom.xml

test-spring: spring-library
	$(KOTLIN_LOCAL) -f ffi/spring test

# The classes stay as they were compiled, which is how an application on an older Boot gets them.
test-platforms: test-platforms-spring
test-platforms-spring: test-spring
	$(KOTLIN_LOCAL) -f ffi/spring surefire:test -Dboot.version=3.2.0

lint-spring:
	$(KOTLIN_LOCAL) -f ffi/spring --quiet spotless:check
	$(KOTLIN_LOCAL) -f bench/java --quiet spotless:check

format-spring:
	$(KOTLIN_LOCAL) -f ffi/spring --quiet spotless:apply
	$(KOTLIN_LOCAL) -f bench/java --quiet spotless:apply

bench-spring: kotlin-release-library
	$(KOTLIN_LOCAL) -f ffi/kotlin --quiet -Dmaven.test.skip install
	$(KOTLIN_LOCAL) -f ffi/spring --quiet -Dmaven.test.skip install
	$(KOTLIN_LOCAL) -f bench/java --quiet compile exec:exec -Donly='$(ONLY)'

dist-spring: spring-library
	$(KOTLIN_LOCAL) -f ffi/spring -Dmaven.test.skip package
	mkdir -p dist
	cp $(SPRING_BUILD)/$(SPRING_ARTIFACT).jar $(SPRING_BUILD)/$(SPRING_ARTIFACT)-sources.jar dist/
	cp $(SPRING_BUILD)/.flattened-pom.xml dist/$(SPRING_ARTIFACT).pom

test-install-spring: dist-kotlin dist-spring
	ffi/spring/test-install.sh $(VERSION)

# Into the user's own Maven repository, where their projects will find it.
install-spring: install-kotlin
	$(KOTLIN_MAVEN) -f ffi/spring -Dmaven.test.skip install
