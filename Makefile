PYTHON ?= python3
OLDEST ?= python3.10
NEWEST ?= python3.13
VENV ?= .venv
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = $(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends

# The tests' real parts: a broker, a browser, GStreamer with its RTSP server, and checkers of scripts and units.
TEST_PACKAGES := mosquitto shellcheck systemd python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-tools gstreamer1.0-libav \
	$(addprefix gstreamer1.0-plugins-,base good bad ugly) fontconfig fonts-dejavu-core libfribidi0

# What systemd-python is compiled with.
BUILD_PACKAGES := gcc libsystemd-dev pkg-config python3-dev
CONTAINER_PACKAGES := debootstrap procps systemd-container
CLUSTER_PACKAGES := haproxy nats-server
EMULATOR_PACKAGES := qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross

export ORT_DISABLE_TELEMETRY := 1

.PHONY: docs demo demo-offline test test-slow test-container test-jetpack test-oldest test-newest check-aarch64 lint assets system-packages slow-packages constraints

demo: $(VENV)/.demo
	$(BIN)/doorsight demo $(ARGS)

demo-offline: assets
	$(BIN)/doorsight --models .test-assets/models demo $(ARGS)

test: lint assets system-packages
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# The trial with ntfy needs micromamba.
test-slow: assets system-packages slow-packages
	$(BIN)/pytest -m slow -s $(ARGS)

# As root. The installer runs inside the container, and changes nothing on this machine.
test-container: assets $(VENV)/.test
	@dpkg -s $(CONTAINER_PACKAGES) >/dev/null 2>&1 || { $(APT_INSTALL) $(CONTAINER_PACKAGES); }
	$(BIN)/pytest -m container --exitfirst -s $(ARGS)

# Needs uv and micromamba. JetPack 6's Python and pip, and its processor under emulation.
test-jetpack: assets system-packages
	@for tool in uv micromamba; do command -v $$tool >/dev/null || { echo "Install $$tool first." >&2; exit 1; }; done
	@dpkg -s $(EMULATOR_PACKAGES) >/dev/null 2>&1 || { $(APT_INSTALL) $(EMULATOR_PACKAGES); }
	$(BIN)/pytest -m jetpack -s $(ARGS)

# The two ends of what is supported, each in an environment of its own, and not pinned.
test-oldest: assets system-packages
	$(OLDEST) -m venv build/oldest
	build/oldest/bin/pip install --quiet --editable '.[test]' 'numpy==1.26.*'
	build/oldest/bin/pytest $(ARGS)

test-newest: assets system-packages
	$(NEWEST) -m venv build/newest
	build/newest/bin/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[test]'
	build/newest/bin/pytest $(ARGS)

# Needs uv. JetPack 6 and 7, by their Python and glibc. systemd-python has no wheels, and is compiled on the box.
RESOLVE = uv pip compile --quiet pyproject.toml --constraint constraints.txt --extra systemd --extra tensorrt \
	--only-binary :all: --no-binary systemd-python
check-aarch64:
	$(RESOLVE) --python-version 3.10 --python-platform aarch64-manylinux_2_35 >/dev/null
	$(RESOLVE) --python-version 3.12 --python-platform aarch64-manylinux_2_39 >/dev/null

docs: $(VENV)/.test
	$(BIN)/python -m tests.support.reference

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

# Needs micromamba, for the Python that Home Assistant wants. The tests start servers of their own.
slow-packages: build/home-assistant/.installed
	@for package in $(CLUSTER_PACKAGES); do dpkg -s $$package >/dev/null 2>&1 && continue; \
		$(APT_INSTALL) $$package || exit 1; $(SUDO) systemctl disable --now $$package || true; done

build/home-assistant/.installed:
	@command -v micromamba >/dev/null || { echo "Install micromamba first." >&2; exit 1; }
	[ -x $(@D)/bin/pip ] || micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge python=3.14 pip
	$(@D)/bin/pip install --quiet 'homeassistant==2026.12.*' paho-mqtt==2.1.0 aiohasupervisor==0.11.0
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(APT_INSTALL) python3-venv; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo $(VENV)/.test: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@[ $* != test ] || dpkg -s $(BUILD_PACKAGES) >/dev/null 2>&1 || { $(APT_INSTALL) $(BUILD_PACKAGES); }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

# Needs uv. One file serves every supported Python and processor.
constraints:
	uv pip compile --quiet --universal --python-version 3.10 --extra test --no-header --no-annotate \
		--upgrade --output-file constraints.txt pyproject.toml
