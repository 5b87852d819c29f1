# Ubuntu's Chromium is a snap, which cannot open the tests' files.
CHROMIUM ?= $(firstword $(filter-out /snap/%,$(call on_path,chromium) $(call on_path,google-chrome)))

.PHONY: browser-check

browser-check: all ## open every kind of page in headless Chromium, wide and narrow
	@if [ -n '$(CHROMIUM)' ]; then CHROMIUM='$(CHROMIUM)' $(RUN_TESTS) tests/browser/pages_test.py; \
	else echo "browser-check: skipped; install Chromium or Chrome, or name it in CHROMIUM"; fi
