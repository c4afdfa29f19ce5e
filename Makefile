# make book [VOC=path]       run every chapter and write book/_build/html; VOC adds the live sections
# make test                  run the tests, and check the notebooks against their stored outputs
# make lab [VOC=path]        open the notebooks in JupyterLab
# make reproduce VOC=path    repeat the VOC 2007 experiments; ARGS="--help" lists the options
# make store [PAGES=hog]     run chapters and store their text outputs for `make test`
# make coursework            write the student editions from book/solutions
# make grade ASSIGNMENT=training SUBMISSIONS=folder
#                            grade a folder of notebooks; this executes the code in them
# make lint                  ruff and mypy
# make browser-test          check the built book in Chromium
# make clean                 delete the built book

.PHONY: book test lab reproduce store coursework grade lint browser-test clean
PYTHON ?= python3

# The conda environment of environment.yml is complete. Otherwise each target fills .venv as needed.
ifeq ($(notdir $(CONDA_DEFAULT_ENV)),esvm)
RUN := python -m
else
RUN := .venv/bin/python -m
needs = .venv/installed-$(1)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
endif

export ESVM_VOC := $(VOC)

book: $(call needs,book)
	$(RUN) esvm_book.build html

# Two processes with one BLAS thread each beat one process with two.
test: export ESVM_VOC :=
test: $(call needs,test)
	OPENBLAS_NUM_THREADS=1 $(RUN) pytest --nbval --nbval-current-env \
		--numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lab: $(call needs,lab)
	$(RUN) jupyterlab book $(ARGS)

reproduce: $(call needs,book) $(if $(findstring --scheduler,$(ARGS)),$(call needs,cluster))
	$(if $(VOC),,$(error Say where PASCAL VOC 2007 is: make reproduce VOC=path))
	$(RUN) data_scripts.reproduce "$$ESVM_VOC" $(ARGS)

store: $(call needs,book)
	$(RUN) esvm_book.build store $(PAGES)

coursework: $(call needs,test)
	$(RUN) esvm_book.coursework generate

grade: export ESVM_SUBMISSIONS := $(value SUBMISSIONS)
grade: $(call needs,test)
	$(if $(and $(ASSIGNMENT),$(ESVM_SUBMISSIONS)),,$(error Say what to grade: make grade ASSIGNMENT=training SUBMISSIONS=folder))
	$(RUN) esvm_book.coursework grade "$(ASSIGNMENT)" "$$ESVM_SUBMISSIONS" $(ARGS)

lint: $(call needs,dev)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

browser-test: $(call needs,dev)
	$(RUN) pytest tests/browser --numprocesses 2

clean:
	rm -rf book/_build

.venv/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml book/pyproject.toml | .venv/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check --editable ".[$*]" --editable book
	touch $@
