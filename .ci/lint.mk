C_FILES := $(call files,engine sim tests bench docs,-name '*.[ch]')
TIDY_FILES ?= $(filter %.c,$(C_FILES))

.PHONY: format lint tidy

format: ## apply clang-format
	clang-format -i $(C_FILES)

tidy: $(REGISTRIES)
	@printf '%s\n' $(TIDY_FILES) | xargs -P $(JOBS) -I FILE \
	    clang-tidy --quiet FILE -- $(LANGUAGE) $(INCLUDES) $(TIDY_FLAGS) -fno-caret-diagnostics

lint: tidy ## check format, layering and clang-tidy's rules
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) -B .ci/layers.py
