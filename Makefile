# Each target installs the pinned tools that it needs into the user's cache folder, once.
.PHONY: build wheel demo test test-dbt test-services test-thorough test-airflow test-year test-sanitize test-threads fuzz lint format docs bench clean

JOBS ?= $(shell nproc)
PYTHON = python3
DIST = dist
# "=" and not ":=", so that a target installs only what it names.
toolchain = $(or $(shell "$(PYTHON)" tools/toolchain.py),$(error cannot install the toolchain))
python_env = $(or $(shell "$(PYTHON)" tools/toolchain.py $(1)),$(error cannot install $(1)))
dev = $(call python_env,requirements-dev.txt)/bin
headers = $(call python_env,--python $(1))/include/python$(1)
with_toolchain = tools/with-toolchain $(toolchain)
# Every commit is flushed to disk, which would be most of the unit tests' time.
in_memory = $(if $(wildcard /dev/shm),TMPDIR=/dev/shm)
run_sharded = seq 0 $$(($(JOBS) - 1)) | $(in_memory) xargs -P $(JOBS) -I{} \
  env GTEST_TOTAL_SHARDS=$(JOBS) GTEST_SHARD_INDEX={} $(1) --gtest_brief=1
cpp_files = $(shell find src python tests -name '*.cpp' -o -name '*.h')

# $(1): the preset, $(2): its folder, $(3): what to build, $(4): options for CMake
define compile
	@test -d $(2)/bin || echo "Compiling in $(2). The first time takes some minutes."
	@mkdir -p $(2) && $(with_toolchain) cmake --preset $(1) $(4) > $(2)/configure.log
	@"$(PYTHON)" tools/web.py build $(2)
	@tools/show-progress $(with_toolchain) ninja -C $(2) -j $(JOBS) $(3)
endef

build:
	$(call compile,release,build,programs)

wheel:
	$(call compile,release,build,programs older_extensions,\
	  -DREBLE_OLDER_PYTHONS="$(call headers,3.10);$(call headers,3.11)")
	@$(call python_env,tools/requirements-wheel.txt)/bin/python tools/build_wheel.py build "$(DIST)"

demo: build
	@tools/demo.sh build/bin/reble build/demo

test:
	$(call compile,release,build,all programs)
	$(call run_sharded,build/bin/unit_tests)
	$(dev)/pytest -q -n $(JOBS) tests/e2e
	PYTHONPATH=$(CURDIR)/build/python $(dev)/pytest -q -n $(JOBS) tests/python

test-dbt: build
	$(call python_env,tests/dbt/requirements.txt)/bin/pytest -q -n $(JOBS) --tb=short tests/dbt

# Both halves mostly wait for servers, so they run side by side.
test-services: wheel
	printf '%s\n' tests/services/catalogs 'tests/services --ignore tests/services/catalogs' | \
	  xargs -L 1 -P $(JOBS) $(call python_env,tests/services/requirements.txt)/bin/pytest -q --tb=short

# The servers that CI leaves out, one at a time. A part that fails does not stop the next.
PARTS = hive-2.3.10 hive-3.1.3 hive-4.0.1 nessie unity trino \
  $(if $(REBLE_POLARIS),polaris) $(if $(REBLE_GRAVITINO),gravitino)
# $(1): the variable that turns a server's tests on, $(2): the word in their names
thorough = $(1) $(call python_env,tests/services/requirements.txt)/bin/pytest -q --tb=short \
  tests/services/catalogs -k $(2)

test-thorough: build
	@$(if $(REBLE_POLARIS),,echo "Polaris is left out, since REBLE_POLARIS is not set.")
	@$(if $(REBLE_GRAVITINO),,echo "Gravitino is left out, since REBLE_GRAVITINO is not set.")
	@$(MAKE) --no-print-directory --keep-going -j1 $(addprefix thorough-,$(PARTS))

thorough-hive-%:
	$(call thorough,REBLE_HIVE=$*,hive)
thorough-nessie:
	$(call thorough,REBLE_NESSIE=1,nessie)
thorough-unity:
	$(call thorough,REBLE_UNITY=1,unity)
thorough-trino:
	$(call thorough,REBLE_TRINO=1,trino)
thorough-polaris:
	$(call thorough,REBLE_POLARIS="$(REBLE_POLARIS)",polaris)
thorough-gravitino:
	$(call thorough,REBLE_GRAVITINO="$(REBLE_GRAVITINO)",gravitino)

test-airflow: build
	AIRFLOW_BIN=$(call python_env,tests/airflow/requirements.txt)/bin/airflow $(dev)/pytest -q tests/airflow

test-year: export PYTHONPATH = $(CURDIR)/tests:$(CURDIR)/tools
test-year:
	$(call compile,release,build,programs faults)
	$(dev)/pytest -q tests/year
	$(call python_env,tests/services/requirements.txt)/bin/python -m year $(ARGS)

test-sanitize:
	$(call compile,sanitize,build/sanitize,all programs)
	$(call run_sharded,build/sanitize/bin/unit_tests)
	REBLE_BIN=build/sanitize/bin/reble $(dev)/pytest -q -n $(JOBS) tests/e2e

# DuckDB is not instrumented, so TSan cannot see how its threads wait for one another.
test-threads: export TSAN_OPTIONS = ignore_noninstrumented_modules=1 halt_on_error=1
# These repeat the same steps hundreds of times.
test-threads: export REBLE_HISTORIES = 9
test-threads: export GTEST_FILTER = -*/Outage.*:*/Journalled.*
test-threads:
	$(call compile,threads,build/threads,all programs)
	$(call run_sharded,build/threads/bin/unit_tests)
	REBLE_BIN=build/threads/bin/reble $(dev)/pytest -q -n $(JOBS) tests/e2e/test_mcp*.py

fuzz: demo
	$(call compile,fuzz,build/fuzz,fuzzers)
	$(dev)/python tools/fuzz.py build/fuzz build/demo --jobs $(JOBS) $(ARGS)

lint: build
	@$(with_toolchain) clang-format --dry-run -Werror $(cpp_files)
	$(dev)/ruff check .
	$(dev)/ruff format --check .
	$(dev)/mypy
	$(dev)/mypy tests/year
	"$(PYTHON)" tools/web.py lint
	$(with_toolchain) python tools/tidy.py build

format:
	@$(with_toolchain) clang-format -i $(cpp_files)
	@$(dev)/ruff format -q .
	@"$(PYTHON)" tools/web.py format

docs: build
	build/bin/reble --reference > docs/reference/commands.md
	"$(PYTHON)" tools/llms_txt.py

bench: build
	$(dev)/python -m bench $(ARGS)

clean:
	rm -rf build dist
