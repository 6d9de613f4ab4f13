VENV := .venv
TOOLS := $(VENV)/bin
READERS := target/readers
TRAINING := models/training

ARM := aarch64-unknown-linux-gnu
CORTEX_M := cd firmware/wire/cortex-m && $(CURDIR)/scripts/cargo-for thumbv7em-none-eabihf
TEST := cargo test --release --locked --workspace

.PHONY: demo build install deb test test-rust test-training test-mavlink test-providers test-readers test-kernel \
	test-arm test-cortex-m soak accuracy bench lint training build-tools ffmpeg

demo: build
	target/release/trepang demo --out demo-out

build: build-tools
	cargo build --release --locked

install: build-tools
	cargo install --path . --locked

deb: build-tools
	scripts/cargo-for $(ARM) build --release --locked --workspace
	board/packaging/build-deb target/cross/$(ARM)/release/trepang target

test: test-rust test-training test-mavlink test-providers

test-rust: build-tools ffmpeg
	$(TEST)

test-training: training
	$(TOOLS)/pytest -q $(TRAINING)

test-mavlink: build-tools training
	TREPANG_TEST_PYTHON=$(TOOLS)/python $(TEST) --test end_to_end -- --ignored pymavlink

# OpenVINO is a provider that runs without a GPU. Its makers build it for x86 only.
test-providers: build-tools
ifeq ($(shell uname -m),x86_64)
	[ -d target/openvino ] || python3 -m pip install --quiet --no-deps --only-binary=:all: --python-version 3.11 \
		--platform manylinux_2_28_x86_64 --target target/openvino onnxruntime-openvino==1.24.1
	TREPANG_TEST_OPENVINO=$(CURDIR)/target/openvino/onnxruntime/capi/libonnxruntime.so.1.24.1 \
		$(TEST) --test end_to_end -- --ignored providers
endif

# Recordings in MCAP's own Python reader, and both pages in Chromium. Screenshots go in target/screenshots.
test-readers: build-tools $(READERS)/installed
	@(chromium --version && chromedriver --version) >/dev/null 2>&1 \
		|| scripts/install-packages chromium chromium-driver fonts-dejavu-core
	TREPANG_TEST_PYTHON=$(READERS)/bin/python $(TEST) --test end_to_end -- --ignored --test-threads 1 \
		makers_reader a_browser

$(READERS)/installed: tests/end_to_end/requirements.txt
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/install-packages python3-venv
	python3 -m venv $(READERS)
	$(READERS)/bin/pip install --quiet --requirement $<
	touch $@

test-kernel: build-tools target/kernel/prepared
	TREPANG_TEST_KERNEL=$(CURDIR)/target/kernel $(TEST) --test kernel -- --ignored --nocapture --test-threads 1

target/kernel/prepared: scripts/prepare-kernel $(wildcard tests/kernel/*.c)
	scripts/prepare-kernel target/kernel

# Only what can differ on aarch64: SIMD kernels, the wire's bytes, board code, and real inference through the binary.
test-arm: build-tools
	scripts/cargo-for $(ARM) test --release --locked --workspace --lib --test vision --test wire --test uart --test emulated

test-cortex-m:
	$(CORTEX_M) clippy --release --locked --examples -- -D warnings
	$(CORTEX_M) build --release --locked --examples

soak: build-tools
	$(TEST) --test soak -- --ignored --nocapture

# The whole job's score on the simulator, for retuning. DIVES is the number of dives of each kind.
DIVES ?= 1
accuracy: build-tools
	TREPANG_ACCURACY_DIVES=$(DIVES) $(TEST) --test end_to_end -- --ignored --nocapture score_of_the_whole_job

# Ultralytics is AGPL, so it lives outside the project. MODEL may name a trained pose export.
PEERS ?= $(HOME)/.cache/trepang-peers
bench: build $(PEERS)/bin/ultralytics-inference
	target/release/trepang bench
	$(PEERS)/bin/python scripts/compare-speed.py --trepang target/release/trepang $(if $(MODEL),--model $(MODEL))

$(PEERS)/installed:
	@python3 -c 'import ensurepip' 2>/dev/null && [ -x /usr/bin/time ] || scripts/install-packages python3-venv time
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet ultralytics onnx onnxruntime==1.23.2
	$(PEERS)/bin/yolo settings sync=False
	touch $@

# Loading the runtime at start-up lets it use the same library as the others, and download none.
$(PEERS)/bin/ultralytics-inference: | $(PEERS)/installed
	cargo install --quiet ultralytics-inference@0.0.55 --no-default-features --features ort/load-dynamic --root $(PEERS)

lint: build-tools training
	cargo fmt --all --check
	cargo fmt --check --manifest-path firmware/wire/cortex-m/Cargo.toml
	cargo clippy --release --locked --workspace --all-targets -- -D warnings
	$(TOOLS)/ruff check .
	$(TOOLS)/ruff format --check .
	cd $(TRAINING) && $(CURDIR)/$(TOOLS)/mypy trepang_training

training: $(VENV)/installed

$(VENV)/installed: $(TRAINING)/pyproject.toml
	@python3 -c 'import ensurepip' 2>/dev/null || scripts/install-packages python3-venv
	python3 -m venv $(VENV)
	$(TOOLS)/pip install --quiet --no-compile --editable '$(TRAINING)[dev]'
	touch $@

# libjpeg-turbo is built from source, `v4l` reads the kernel's headers with libclang, and pip fetches ONNX Runtime.
build-tools:
	@(cc --version && cmake --version && nasm --version && python3 -m pip --version \
		&& /sbin/ldconfig -p | grep libclang) >/dev/null 2>&1 \
		|| scripts/install-packages build-essential cmake nasm libclang-dev python3-pip

# Only video needs it, and only at run time.
ffmpeg:
	@(ffmpeg -version && ffprobe -version) >/dev/null 2>&1 || scripts/install-packages ffmpeg
