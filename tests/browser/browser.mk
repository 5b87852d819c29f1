.PHONY: browser-check

browser-check: all ## open every kind of page in headless Chromium, wide and narrow
	@$(RUN_TESTS) tests/browser/pages_test.py
