PYTHON ?= python3
PY := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)/python
INSTALL := $(PY) -m pip install --quiet --disable-pip-version-check --editable

.PHONY: run install test quick lint browser screenshot conformance clients docs bench load soak fuzz limits

run: .venv/has-run ## Serve the default home over HTTP on loopback.
	@$(PY) -m skillkeep serve --http $(ARGS)

install: .venv/has-run ## Only set up .venv.

test: .venv/has-test
	$(PY) -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

quick: .venv/has-test ## The tests that are not marked slow.
	$(PY) -m pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow" $(ARGS)

lint: .venv/has-dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m pyright
	$(dir $(PY))lint-imports

browser: .venv/has-browser ## The page of an installed wheel, in the Chromium on the PATH.
	$(PY) -m pytest tests/web/browser -o 'python_files=browse_*.py' $(ARGS)

screenshot: .venv/has-browser
	$(PY) tests/web/screenshot.py docs/page.png

conformance: .venv/has-dev ## The official suite and TypeScript client, on SKILLS=DIR or on skills of our own.
	$(PY) tests/conformance/run.py $(SKILLS)

clients: .venv/has-test ## Real agent clients against a mock model. Linux only.
	sh tests/real_clients/run.sh $(abspath $(PY)) $(ARGS)

docs: .venv/has-run
	$(PY) -m skillkeep.cli.reference > docs/commands.md

bench: .venv/has-run
	$(PY) -m benchmarks.speed $(ARGS)

load: .venv/has-run
	$(PY) tests/stress/team_load.py $(ARGS)

fuzz: .venv/has-run
	$(PY) -m pip install --quiet atheris
	for target in frontmatter markers dreams tools hooks transcripts evals remote forms; do \
		$(PY) tests/stress/fuzz.py $$target $(ARGS) || exit 1; done

limits: .venv/has-run
	$(PY) tests/stress/limits.py $(ARGS)

soak: .venv/has-run
	$(PY) tests/stress/soak.py $(ARGS)

.venv/has-pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo 'Skillkeep needs Python 3.11 or later. Name one: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/has-run: pyproject.toml .venv/has-pip
	$(INSTALL) .
	@touch $@

.venv/has-test: pyproject.toml .venv/has-pip
	$(INSTALL) '.[test]'
	@touch $@ .venv/has-run

.venv/has-browser: pyproject.toml .venv/has-pip
	$(INSTALL) '.[test,browser]'
	@touch $@ .venv/has-test .venv/has-run

.venv/has-dev: pyproject.toml .venv/has-pip
	$(INSTALL) '.[test,dev]'
	@touch $@ .venv/has-test .venv/has-run
