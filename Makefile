PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = $(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends

# The tests' real parts: a broker, a browser, and GStreamer with its RTSP server.
TEST_PACKAGES := mosquitto python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-tools gstreamer1.0-libav \
	$(addprefix gstreamer1.0-plugins-,base good bad ugly)

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo demo-offline test test-slow lint assets system-packages constraints

demo: $(VENV)/.demo
	$(BIN)/doorsight demo $(ARGS)

demo-offline: assets
	$(BIN)/doorsight --models .test-assets/models demo $(ARGS)

test: lint assets system-packages
	$(BIN)/pytest $(ARGS)

test-slow: assets system-packages
	$(BIN)/pytest -m slow -s $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

assets: $(VENV)/.demo
	$(BIN)/python tests/support/assets.py

# Ubuntu has Chromium only as a snap, so there Playwright brings its own.
system-packages: $(VENV)/.test
	@dpkg -s $(TEST_PACKAGES) >/dev/null 2>&1 || { $(APT_INSTALL) $(TEST_PACKAGES); }
	@command -v chromium >/dev/null || if grep -q '^ID=debian' /etc/os-release; \
		then $(APT_INSTALL) chromium; else $(BIN)/playwright install --with-deps chromium; fi

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT_INSTALL) python3-venv; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.test: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

# Needs uv. One file serves every supported Python and processor.
constraints:
	uv pip compile --quiet --universal --python-version 3.10 --extra test --no-header --no-annotate \
		--upgrade --output-file constraints.txt pyproject.toml
