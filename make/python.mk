PARTS += python
PYTHON ?= python3
# More interpreters, such as OTHER_PYTHONS="python3.12 python3.13". They run the tests that need no
# other library, and each gets a wheel.
OTHER_PYTHONS ?=
python_MISSING := $(call lacks,cargo $(PYTHON))

# Without cached bytecode, each process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

UV := $(TOOLS)/uv/bin/uv
PY_BIN := $(TOOLS)/python/bin
PY_RELEASE := $(TOOLS)/python-release
PY_SOURCES := Cargo.toml Cargo.lock pyproject.toml core/Cargo.toml python/Cargo.toml python/build.rs \
	$(shell find core/src python/src python/caudao -type f -not -name '*.pyc')

# $(call python_env,NAME,INTERPRETER,GROUP) makes .tools/NAME with a dependency group in it.
python_env = $(UV) venv -q --allow-existing --no-project -p $(2) $(TOOLS)/$(1) && \
	$(UV) pip install -q -p $(TOOLS)/$(1) $(3:%=--group %) maturin

# $(call python_wheel,NAME,FLAGS) builds the wheel for that environment and installs it there.
# All interpreters share one target folder, so a second one compiles only pyo3 and the glue.
# maturin has no way to be silent, so its output is shown only if it fails.
python_wheel = rm -rf $(TOOLS)/$(1)/wheel && \
	{ log=$$($(TOOLS)/$(1)/bin/maturin build -q --locked $(2) --compatibility linux --auditwheel skip \
		--compression-method stored -i $(TOOLS)/$(1)/bin/python -o $(TOOLS)/$(1)/wheel 2>&1) || \
		{ echo "$$log"; false; }; } && \
	$(UV) pip install -q -p $(TOOLS)/$(1) --reinstall $(TOOLS)/$(1)/wheel/*.whl

# $(call on_other_pythons,GROUP,BUILD_FLAGS,COMMAND)
PYTHONS = $(OTHER_PYTHONS)
on_other_pythons = for python in $(PYTHONS); do \
		name=python-$$($$python -c 'import sys; print(sys.version.split()[0] + sys.abiflags)'); \
		echo "$$name"; \
		$(call python_env,$$name,$$python,$(1)) && $(call python_wheel,$$name,$(2)) && \
		$(TOOLS)/$$name/bin/$(3) || exit; \
	done
PYTEST_ALONE := pytest -q --ignore python/tests/libraries

$(UV):
	$(PYTHON) -m venv $(TOOLS)/uv
	$(TOOLS)/uv/bin/pip install -q uv

$(TOOLS)/python/ready: pyproject.toml | $(UV)
	$(call python_env,python,$(PYTHON),dev)
	touch $@

$(TOOLS)/python/built: $(TOOLS)/python/ready $(PY_SOURCES)
	@echo "Building caudao for Python..."
	@$(call python_wheel,python)
	@touch $@

$(PY_RELEASE)/built: $(PY_SOURCES) | $(UV)
	@echo "Building caudao for Python, optimised..."
	@$(call python_env,python-release,$(PYTHON),test)
	@$(call python_wheel,python-release,--release)
	@touch $@

.PHONY: demo test-clients-python test-other-pythons bench-other-pythons replay-python stress-python dist-python test-install-python

demo: $(PY_RELEASE)/built
	@$(PY_RELEASE)/bin/python examples/demo.py

# Much of the tests' time goes on waiting for timeouts and other processes.
test-python: $(TOOLS)/python/built
	$(PY_BIN)/pytest -q -n 3 --dist worksteal
	@$(MAKE) --no-print-directory test-other-pythons

$(TOOLS)/python-clients/ready: pyproject.toml | $(UV)
	$(call python_env,python-clients,$(PYTHON),test-clients)
	touch $@

test-clients-python: $(TOOLS)/python/built $(TOOLS)/python-clients/ready $(CLIENT_SERVERS)/ready
	$(UV) pip install -q -p $(TOOLS)/python-clients --reinstall $(TOOLS)/python/wheel/*.whl
	$(WITH_SERVERS) $(TOOLS)/python-clients/bin/pytest -q -n 2 python/tests/clients

test-other-pythons: | $(UV)
	@$(call on_other_pythons,test,,$(PYTEST_ALONE) -n 2)

lint-python: $(TOOLS)/python/ready
	PYO3_PYTHON=$(PY_BIN)/python cargo clippy --locked -p caudao-python -- -D warnings
	$(PY_BIN)/ruff format --check
	$(PY_BIN)/ruff check
	$(PY_BIN)/mypy python/caudao examples bench/python python/tests/redis_server.py

# ONLY=REGEX picks rows, as in ONLY='^(async )?def$'. Make must not expand its dollars.
bench-python: override export ONLY := $(value ONLY)
bench-python: $(PY_RELEASE)/built
	$(UV) pip install -q -p $(PY_RELEASE) --group bench
	$(PY_RELEASE)/bin/python bench/python/overhead.py
	$(PY_RELEASE)/bin/python bench/python/registry.py
	$(PY_RELEASE)/bin/python bench/python/adapters.py
	$(PY_RELEASE)/bin/python bench/python/grpc_channel.py
	$(PY_RELEASE)/bin/python bench/python/overload.py
	PYTHONPATH=python/tests $(PY_RELEASE)/bin/python bench/python/fleet.py
	@$(MAKE) --no-print-directory bench-other-pythons

# interlock-cb needs Python 3.11.
bench-other-pythons: PYTHONS = $(foreach python,$(OTHER_PYTHONS),\
	$(shell $(python) -c 'import sys; sys.version_info < (3, 11) or print("$(python)")'))
bench-other-pythons: | $(UV)
	@$(call on_other_pythons,peers,--release,python bench/python/overhead.py)

REPLAY_PYTHON := $(if $(IS_CI),$(TOOLS)/python,$(PY_RELEASE))
replay-python: $(REPLAY_PYTHON)/built
	$(REPLAY_PYTHON)/bin/pytest -q -n 2 python/tests/test_conformance.py python/tests/test_calls.py \
		-k "permit or test_calls"

# Every test, since an optimised build can crash where another does not.
stress-python: export CAUDAO_STRESS = 1
stress-python: $(PY_RELEASE)/built
	$(PY_RELEASE)/bin/$(PYTEST_ALONE)
	@$(call on_other_pythons,test,--release,$(PYTEST_ALONE))
	@for python in $(PYTHON) $(OTHER_PYTHONS); do \
		$$python -c 'import sys; sys.exit("t" not in sys.abiflags)' && exit; \
	done; echo "skipped free-threaded Python: name one in OTHER_PYTHONS"

# A wheel for each interpreter: the stable ABI of 3.10 lacks vectorcall, which calls depend on.
dist-python: old-glibc-linker $(TOOLS)/python/ready
	rm -rf dist/python
	$(PY_BIN)/maturin sdist -o dist/python
	$(PY_BIN)/maturin build --locked --release -o dist/python -i $(PYTHON) $(OTHER_PYTHONS)
	$(CHECK_GLIBC) dist/python/*.whl

test-install-python: dist-python
	for python in $(PYTHON) $(OTHER_PYTHONS); do python/tests/install.sh $$python \
		--no-index --only-binary :all: --find-links $(CURDIR)/dist/python caudao || exit; done
	python/tests/install.sh $(PYTHON) $(CURDIR)/dist/python/*.tar.gz
	python/tests/install.sh $(PYTHON) git+file://$(CURDIR)@$$(git rev-parse HEAD)
