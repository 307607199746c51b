PYTHON ?= python3
BIN := .venv/bin
PHONCLASS := $(BIN)/phonclass
DEMO := build/demo
ONE := corpora/one/test/screen-callee-options_1.flac
PROMPT := corpora/prompts/test/vm-enter-num-to-call.flac
WORDS := --labels corpora/transcripts --dictionary corpora/english.dict
RECIPES := $(filter-out recipes/_%,$(wildcard recipes/*.py))

.PHONY: demo test lint recipes

demo: .venv/installed
	$(PHONCLASS) train corpora/one/train -o $(DEMO)/one.model --quantizer waveform --only ah,n --states ah=12,n=17
	$(PHONCLASS) classify $(DEMO)/one.model corpora/one/test --only ah,n --format table
	$(PHONCLASS) plot $(DEMO)/one.model $(ONE) --only ah,n -o $(DEMO)/one.png
	set -e; for recipe in recipes/paper_*.py; do $(BIN)/python $$recipe -o $(DEMO)/paper; done
	$(PHONCLASS) align builtin corpora/prompts $(WORDS) --format textgrid -o $(DEMO)/aligned/
	$(PHONCLASS) plot builtin $(PROMPT) $(WORDS) -o $(DEMO)/aligned.png
	$(PHONCLASS) train corpora/prompts/train -o $(DEMO)/prompts.model
	$(PHONCLASS) evaluate $(DEMO)/prompts.model corpora/prompts/test --plot $(DEMO)/evaluation.png
	$(PHONCLASS) segment $(DEMO)/prompts.model $(PROMPT) --keep-tiers -o $(DEMO)/segmented.TextGrid
	$(PHONCLASS) plot $(DEMO)/prompts.model $(PROMPT) --segments -o $(DEMO)/segmented.png
	@echo "The models, the figures and the TextGrids are in $(DEMO)."

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

recipes: .venv/installed
	set -e; for recipe in $(RECIPES); do echo $$recipe; $(BIN)/python $$recipe -o build/figures; done

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev,languages]"
	touch $@
