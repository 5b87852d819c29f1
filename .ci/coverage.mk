# clang counts lines exactly at any optimisation, so one build also serves for its warnings and
# for the sanitizers.
COVERED := $(BUILD)/coverage
PROFILES := $(abspath $(COVERED))/profiles
COVERAGE_FLAGS := -fprofile-instr-generate=$(PROFILES)/%4m.profraw -fcoverage-mapping \
                  -fcoverage-compilation-dir=.

.PHONY: coverage coverage-report

coverage: ## run the tests as clang builds them under ASan and UBSan, and check line coverage
	@rm -rf $(PROFILES)
	@PACKSIM_SANITIZED=1 $(MAKE) --no-print-directory $(PARALLEL) check BUILD=$(COVERED) CC=clang \
	    CFLAGS='-O1 -gline-tables-only $(SANITIZERS) $(COVERAGE_FLAGS)'
	@$(MAKE) --no-print-directory coverage-report

coverage-report:
	@llvm-profdata merge --sparse --failure-mode=all -o $(COVERED)/all.profdata $(PROFILES)
	@llvm-cov export --format=lcov --skip-functions --instr-profile=$(COVERED)/all.profdata \
	    $(COVERED)/packsim $(UNIT_TESTS:$(BUILD)/%=--object=$(COVERED)/%) | \
	    $(PYTHON) -B .ci/coverage.py $(COVERED)/gaps.txt
