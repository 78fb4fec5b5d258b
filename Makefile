PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
INSTALLED_DEV := .venv/.installed-dev
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Many tests wait for servers, so files of tests run side by side.
PARALLEL := --numprocesses 3 --dist loadfile

.PHONY: demo test test-slow test-minimums test-home-assistant lint bench bench-live bench-silence bench-groups papers soak kills golden-state dashboards pins

demo: $(INSTALLED)
	$(BIN)/stalewise demo $(ARGS)

test: $(INSTALLED_DEV)
	$(BIN)/pytest $(PARALLEL) -m 'not slow' $(ARGS)

test-slow: $(INSTALLED_DEV)
	$(BIN)/pytest $(PARALLEL) -m slow $(ARGS)

# The quick tests, with each dependency at the lowest version that pyproject.toml allows.
test-minimums: $(INSTALLED_DEV)
	$(PYTHON) -m venv .venv-minimums
	$(BIN)/python tests/minimums.py > .venv-minimums/minimums.txt
	$(BIN)/uv pip install --quiet --python .venv-minimums/bin/python \
		--constraint .venv-minimums/minimums.txt --editable '.[dev]'
	.venv-minimums/bin/pytest $(PARALLEL) -m 'not slow' $(ARGS)

# Home Assistant's own schemas judge the discovery payloads.
test-home-assistant: $(INSTALLED_DEV) .venv-home-assistant/.installed
	STALEWISE_HOME_ASSISTANT=.venv-home-assistant/bin/python \
		$(BIN)/pytest tests/connectors/live/test_home_assistant.py -k schemas $(ARGS)

lint: $(INSTALLED_DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@mkdir -p .venv/linked && ln -sfn ../.. .venv/linked/stalewise
	$(BIN)/pyright

bench: $(INSTALLED_DEV) .venv-peers/.installed
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-live: $(INSTALLED_DEV) .venv-peers/.installed
	$(BIN)/python -m benchmarks.live $(ARGS)

bench-silence: $(INSTALLED_DEV) .venv-chronos/.installed
	$(BIN)/python -m benchmarks.forecasts.silence --chronos $(ARGS)

bench-groups: $(INSTALLED_DEV) .venv-chronos/.installed
	$(BIN)/python -m benchmarks.forecasts.neighbours --chronos $(ARGS)

papers: $(INSTALLED_DEV)
	$(BIN)/python -m benchmarks.papers $(ARGS)

soak: $(INSTALLED_DEV)
	$(BIN)/python -m benchmarks.soak $(ARGS)

kills: $(INSTALLED_DEV)
	STALEWISE_KILLS=50 $(BIN)/pytest tests/connectors/live/test_kills.py \
		tests/service/notifications/test_delivery.py::test_kills_lose_no_notification_and_no_silence $(ARGS)

# Run this once for each release, and commit the folder that it adds.
golden-state: $(INSTALLED)
	$(BIN)/python tests/golden/write_state.py tests/golden

dashboards: $(INSTALLED_DEV)
	$(BIN)/python -m stalewise.dashboards.grafana dashboards/grafana/json
	$(BIN)/python -m stalewise.dashboards.rules > dashboards/prometheus/rules/feeds.yml

# Run this after changing a dependency. One file serves every platform and Python version.
pins: $(INSTALLED_DEV)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"stalewise needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(INSTALLED_DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(INSTALLED)

# Apart from .venv, since the peers pin other versions of its packages.
.venv-peers/.installed: benchmarks/peers.txt
.venv-chronos/.installed: benchmarks/forecasts/chronos.txt
.venv-peers/.installed .venv-chronos/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

# Home Assistant needs a newer Python than stalewise does, which conda-forge has.
.venv-home-assistant/.installed:
	micromamba create --yes --quiet --prefix ./$(@D) --channel conda-forge python=3.14 pip
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check \
		homeassistant==2026.12.4 paho-mqtt==2.1.0
	@touch $@
