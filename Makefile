BIN := .venv/bin
READY := .venv/.installed
VERSION := $(shell cat .python-version)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test setup lint test-site runs handouts pdf timings sync lock clean

book: $(READY)  ## Execute what has changed, and build the site in _build/html
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)  ## Test the package and the tools
	$(BIN)/pytest -n 2 --ignore tests/site

setup: $(READY)  ## Make .venv from the locked versions

$(BIN)/python:
	@for python in $(PYTHON) python$(VERSION) python3; do \
	  if $$python --version 2>/dev/null | grep -qF "Python $(VERSION)."; then \
	    exec $$python -m venv .venv; \
	  fi; \
	done; \
	echo "This needs Python $(VERSION), and did not find it. Get it from python.org/downloads,"; \
	echo "or with 'pyenv install $(VERSION)' or 'conda create -n book python=$(VERSION)'."; \
	echo "If it is not on PATH, name it: make PYTHON=/path/to/python"; \
	exit 1

$(READY): requirements.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

lint: $(READY)  ## Style, types, import directions, and notebooks in step with their text
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tools.sync

test-site: book  ## Open every built page in Chromium
	$(BIN)/pytest -n 2 tests/site

runs: $(READY)  ## Regenerate every recorded run in data/ (downloads the public files)
	$(BIN)/python -m riskbook.runs

handouts: book  ## Student notebooks without solutions, in _build/handouts
	@ls _build/handouts

pdf: book  ## The whole book as _build/balloons-and-robbers.pdf (needs Chromium)
	$(BIN)/python -m tools.pdf

timings: $(READY)  ## Time every function, command and chapter, into _build/timings
	$(BIN)/python -m benchmarks.timings

sync: $(READY)  ## Rewrite each chapter's .ipynb from its .md
	-$(BIN)/python -m tools.sync

lock:  ## Lock the latest versions that pyproject.toml allows (needs uv)
	uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) --upgrade --quiet \
	  --no-annotate --custom-compile-command "make lock" --output-file requirements.lock

clean:
	rm -rf _build
