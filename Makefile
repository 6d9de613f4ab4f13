VENV := .venv
TOOLS := $(VENV)/bin
TRAINING := models/training

.PHONY: demo build install test test-rust test-training lint training build-tools

demo: build
	target/release/trepang demo --out demo-out

build: build-tools
	cargo build --release --locked

install: build-tools
	cargo install --path . --locked

test: test-rust test-training

test-rust: build-tools
	cargo test --release --locked --workspace

test-training: training
	$(TOOLS)/pytest -q $(TRAINING)

lint: build-tools training
	cargo fmt --all --check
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

# libjpeg-turbo is built from source, and pip fetches ONNX Runtime.
build-tools:
	@(cc --version && cmake --version && nasm --version && python3 -m pip --version) >/dev/null 2>&1 \
		|| scripts/install-packages build-essential cmake nasm python3-pip
