C_FILES := $(call files,engine sim tests bench docs,-name '*.[ch]')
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

lint: ## check format, layering, shell scripts and clang-tidy's rules
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)
	@$(PYTHON) -B .ci/layers.py
	@shellcheck $(SCRIPTS)
	@$(MAKE) --no-print-directory tidy

# The other libraries' headers are the same on every processor, so the host's serve.
arm-check: $(REGISTRIES) ## check that the program compiles cleanly for 64-bit ARM
	@printf '%s\n' $(call files,engine sim,-name '*.c') | xargs -P $(JOBS) -n 20 \
	    clang --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include \
	    $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(CLANG_WARNINGS) -Werror -fsyntax-only
	@echo "arm-check: ok"
