# What a release stored stays as it was, and so does its Python.
C_FILES := $(filter-out tests/stored/%,$(call files,engine sim tests bench docs,-name '*.[ch]'))
PYTHON_FILES := $(filter-out $(shell cat .ci/unlinted-python.txt 2>/dev/null), \
                  $(call files,.ci bench docs plots scenarios sim tests,-name '*.py'))
SCRIPTS := .ci/run $(call files,.ci bench sim tests,-name '*.sh')
TIDY_FILES ?= $(filter %.c,$(C_FILES))
# Other versions lay code out differently, and have other checks.
pinned = $(or $(call on_path,$(1)-14),$(1))
CLANG_FORMAT ?= $(call pinned,clang-format)
CLANG_TIDY ?= $(call pinned,clang-tidy)

.PHONY: format lint tidy arm-check

format: ## apply clang-format
	@$(CLANG_FORMAT) -i $(C_FILES)

tidy: $(REGISTRIES)
	@printf '%s\n' $(TIDY_FILES) | xargs -P $(JOBS) -I FILE \
	    $(CLANG_TIDY) --quiet FILE -- $(LANGUAGE) $(INCLUDES) $(TIDY_FLAGS) -fno-caret-diagnostics

lint: ## check format, layering, structure, scripts and clang-tidy's rules
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@$(PYTHON) -B .ci/layers.py
	@$(PYTHON) -B .ci/structure.py
	@flake8 $(PYTHON_FILES)
	@mypy --strict --follow-imports=silent --cache-dir=$(BUILD)/mypy \
	    $(filter-out tests/%,$(PYTHON_FILES))
	@shellcheck $(SCRIPTS)
	@$(MAKE) --no-print-directory tidy

# The other libraries' headers are the same on every processor, so the host's serve.
arm-check: $(REGISTRIES) ## check that the program compiles cleanly for 64-bit ARM
	@printf '%s\n' $(call files,engine sim,-name '*.c') | xargs -P $(JOBS) -n 20 \
	    clang --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include \
	    $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CLANG_WARNINGS) -Werror -fsyntax-only
	@echo "arm-check: ok"
