# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, with its seeds in seeds/NAME.
FUZZERS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_CC ?= clang
# Tracing comparisons makes a run several times slower, and the dictionary has the words anyway.
FUZZ_FLAGS = -O1 -gline-tables-only $(SANITIZERS) -fsanitize-coverage=inline-8bit-counters,pc-table \
             -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
# For a long search: make fuzz FUZZ_FOR=-max_total_time=600
FUZZ_FOR ?= -seed=1 -runs=3000

.PHONY: fuzz fuzzers fuzz-each tsan

$(BUILD)/%_fuzz: $(BUILD)/tests/fuzz/%_fuzz.o $(BUILD)/tests/fuzz/rig.o $(ARCHIVES)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

fuzzers: $(FUZZERS:%=$(BUILD)/%_fuzz)

fuzz-each: $(FUZZERS:%=fuzz-target-%)

fuzz-target-%: $(BUILD)/%_fuzz
	@sh tests/fuzz/run.sh $* '$(BUILD)' $(FUZZ_FOR)

fuzz: ## fuzz every parser briefly, from a fixed seed (needs clang)
	@$(MAKE) --no-print-directory $(PARALLEL) fuzz-each BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' \
	    CFLAGS='$(FUZZ_FLAGS)'

tsan: ## run the threaded commands under ThreadSanitizer (needs clang)
	@$(MAKE) --no-print-directory $(PARALLEL) all BUILD=$(BUILD)/tsan CC='$(FUZZ_CC)' \
	    CFLAGS='-O1 -gline-tables-only -fsanitize=thread'
	@sh tests/fuzz/threads.sh '$(BUILD)/tsan'
