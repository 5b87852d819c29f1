.PHONY: promises

promises: all ## add today's commands, result keys and C interface to what later releases must keep
	@PACKSIM_BUILD='$(BUILD)' $(PYTHON) -B tests/support/surface.py
