# `make` runs the workflow, `make test` the tests and `make test-quick` the quick ones.
# Each sets up what it needs, under .envs/.
#
#   make CONFIGFILE=config/laptop.yaml CONFIG="mirror=/data seed=1" ARGS="runtime all"
#   make CONDA=    uses a virtual environment, even where conda exists
#   make RUN_IN=DIR    runs the workflow in an environment that you have

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3
CORES ?= all
BENCHMARKS ?= bulk busy evaluator lime_speed ig_speed scale memory precision grammar_shap
HAS_GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)

SYSTEM := $(if $(filter Windows_NT,$(OS)),Windows,$(shell uname -sm))
ifneq ($(filter Windows MINGW% MSYS% CYGWIN%,$(SYSTEM)),)
$(error textfocus needs Linux or macOS. On Windows, use WSL)
endif
ifeq ($(SYSTEM),Darwin x86_64)
$(error PyTorch has no build for an Intel Mac. Use Linux, or Apple silicon without Rosetta)
endif

ifneq ($(CONDA),)
RUN_ENV := .envs/launcher
TEST_ENV := .envs/test
FLAGS := --use-conda
SERVERS := .envs/servers
else
RUN_ENV := .envs/venv
TEST_ENV := .envs/venv
# pip cannot install spaCy's model, and its own download may have failed.
NO_PARSER = $(shell $(RUN_ENV)/bin/pip show -q en_core_web_sm 2>/dev/null || echo yes)
OTHER_EXPERIMENTS := 'experiments=[randomised_model,premise,stability,variance]'
WITHOUT_PARSER = $(if $(CONFIGFILE),,$(if $(NO_PARSER),$(OTHER_EXPERIMENTS)))
endif
ifneq ($(RUN_IN),)
RUN_ENV := $(RUN_IN)
FLAGS :=
NO_PARSER :=
endif

SETTINGS = $(strip $(if $(HAS_GPU),environment=gpu) $(WITHOUT_PARSER) $(CONFIG))
IN_TEST_ENV := PATH="$(CURDIR)/$(TEST_ENV)/bin:$$PATH"
# Three workers keep two cores busy, since a workflow's jobs often wait for each other.
PYTEST := $(IN_TEST_ENV) OMP_NUM_THREADS=1 pytest -n 3 --dist loadfile --no-loadscope-reorder

.PHONY: run test test-quick test-slurm lint benchmark

# The report repeats the variables that were given, in the commands that it prints.
VARIABLES := CONDA PYTHON RUN_IN HAS_GPU CORES CONFIGFILE CONFIG ARGS
run: export TEXTFOCUS_MAKE = $(foreach name,$(VARIABLES),$(if $(filter command environment,$(origin $(name))),$(name)))
run: $(if $(RUN_IN),,$(RUN_ENV)/.ready)
	$(if $(WITHOUT_PARSER),@echo "Leaving out GrammarSHAP. To add it: $(RUN_ENV)/bin/python -m spacy download en_core_web_sm")
	PATH="$$(cd "$(RUN_ENV)" && pwd)/bin:$$PATH" snakemake $(ARGS) --cores $(CORES) $(FLAGS) \
		$(if $(CONFIGFILE),--configfile $(CONFIGFILE)) $(if $(SETTINGS),--config $(SETTINGS))

test: export TEXTFOCUS_TEST_SERVERS ?= $(if $(SERVERS),$(CURDIR)/$(SERVERS))
test: $(TEST_ENV)/.ready $(SERVERS:%=%/.ready)
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(TEST_ENV)/bin/playwright install chromium || echo "No Chromium: the page tests will skip."
	$(PYTEST) $(ARGS)

test-quick: $(TEST_ENV)/.ready
	$(PYTEST) -m "not slow" $(ARGS)

# The other tests do without the plugin, which slows each start of Snakemake.
test-slurm: $(TEST_ENV)/.ready
	$(TEST_ENV)/bin/pip install --quiet $$(grep plugin-slurm envs/requirements.txt)
	$(IN_TEST_ENV) tests/slurm/run $(ARGS)

lint: $(TEST_ENV)/.ready
	$(IN_TEST_ENV) ruff check .
	$(IN_TEST_ENV) ruff format --check .
	$(IN_TEST_ENV) mypy
	$(IN_TEST_ENV) PYTHONPATH=workflow lint-imports --no-cache
	$(IN_TEST_ENV) pytest -q tests/test_private_names.py
	$(IN_TEST_ENV) snakefmt --check Snakefile workflow/rules
	$(IN_TEST_ENV) snakemake --lint

benchmark: $(TEST_ENV)/.ready
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; \
		$(IN_TEST_ENV) OMP_WAIT_POLICY=PASSIVE PYTHONPATH=workflow python benchmarks/$$name.py $(ARGS); done

# `conda env create` would add the user's channels, and Miniconda's stop until their terms are accepted.
.envs/launcher/.ready: envs/launcher.yaml
	rm -rf $(@D)
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/$(@D)" \
		--override-channels --channel conda-forge $$(sed -n 's/^  - \(.*[=<].*\)/\1/p' $<)
	$(@D)/bin/python -m pip install --quiet $$(sed -n 's/^      - \([^ ]*\).*/\1/p' $<)
	touch $@

# The launcher's conda builds this one, so it shares its downloads with the jobs' environment.
.envs/test/.ready: envs/cpu.yaml envs/tools.txt | .envs/launcher/.ready
	rm -rf $(@D)
	.envs/launcher/bin/conda env create --quiet --yes --prefix "$(CURDIR)/$(@D)" --file $<
	$(@D)/bin/python -m pip install --quiet -r envs/tools.txt
	touch $@

.envs/servers/.ready: envs/servers.yaml | .envs/launcher/.ready
	rm -rf $(@D)
	.envs/launcher/bin/conda env create --quiet --yes --prefix "$(CURDIR)/$(@D)" --file $<
	touch $@

# pip's usual torch for Linux brings gigabytes of CUDA. uv knows where the CPU build is.
.envs/venv/.ready: envs/requirements.txt envs/tools.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("textfocus needs Python 3.11 or newer. Name one, as in make PYTHON=python3.12, or install conda.")'
	rm -rf $(@D)
	$(PYTHON) -m venv $(@D)
	$(if $(HAS_GPU),true,$(@D)/bin/pip install --quiet torch==2.13.0+cpu 2>/dev/null) || { \
		$(@D)/bin/pip install --quiet uv && \
		$(@D)/bin/uv pip install --python $(@D) --torch-backend cpu torch==2.13.0; }
	$(@D)/bin/pip install --quiet -r envs/requirements.txt -r envs/tools.txt
	$(@D)/bin/python -m spacy download en_core_web_sm >/dev/null 2>&1 || true
	touch $@
