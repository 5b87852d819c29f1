BENCH_PROGRAMS := $(BUILD)/bench/tokenise $(BUILD)/bench/plain_fgd $(BUILD)/bench/stopwatch
BENCH = PACKSIM_BUILD='$(BUILD)' PACKSIM_SHARED='$(SHARED)' CC='$(CC)' CFLAGS='$(CFLAGS)' $(PYTHON) -B

.PHONY: bench bench-check bench-baseline

$(BENCH_PROGRAMS): %: %.o
	@$(LINK) -o $@ $< -lcsv -lm

bench: all $(BENCH_PROGRAMS) ## measure speed and memory; PARTS='fgd queues' picks parts
	@$(BENCH) bench/bench.py $(PARTS)

bench-check: all ## fail if counted instructions or work have risen 5% over the baseline
	@$(BENCH) bench/gate.py

bench-baseline: all ## accept the present counts as the baseline
	@$(BENCH) bench/gate.py --update
