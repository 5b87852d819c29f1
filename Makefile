# `make` builds build/packsim and installs nothing. `make help` lists the rest.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
VERSION := $(shell sed -n 's/^.define PS_VERSION "\(.*\)"/\1/p' engine/packsim.h)
JOBS := $(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)
DARWIN := $(filter Darwin,$(shell uname -s))
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
            -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings
# In C an enumerator is an int, so these warnings, made for C++, find no fault.
CLANG_WARNINGS := -Wno-enum-float-conversion -Wno-enum-enum-conversion
WARNINGS += $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),$(CLANG_WARNINGS))
# Fused multiply-add would make results depend on the instruction set.
LANGUAGE := -std=c17 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE \
            -ffp-contract=off -pthread
INCLUDES := -Iengine -Isim -Itests -I$(BUILD)/generated
# On Apple silicon, Homebrew's folders are not on the compiler's paths.
BREW := $(if $(DARWIN),$(shell brew --prefix 2>/dev/null))
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(BREW:%=-isystem %/include) $(WARNINGS) \
          $(if $(WERROR),-Werror) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(BREW:%=-L%/lib) $(LDFLAGS)
LIBRARIES := -lgsl -lgslcblas -lcsv -lyaml -lyajl -lglpk -lz -lutf8proc $(if $(DARWIN),-liconv) \
             -ldl -lm $(LDLIBS)

# Starts a recipe's line, to print a word and the target in place of the command. V=1 prints both.
step = $(if $(V),,@)printf '  %-3s %s\n' $(1) $@ && mkdir -p $(@D) &&

files = $(sort $(shell find $(1) -type f $(2) 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
on_path = $(firstword $(wildcard $(addsuffix /$(1),$(subst :, ,$(PATH)))))

ENGINE_SOURCES := $(call files,engine,-name '*.c')
SIM_SOURCES := $(filter-out sim/cli/main.c,$(call files,sim,-name '*.c'))
ASSETS := $(call files,scenarios plots,! -name '*.md' ! -name '.*')
ENGINE_OBJECTS := $(call objects,$(ENGINE_SOURCES))
SIM_OBJECTS := $(call objects,$(SIM_SOURCES)) $(BUILD)/generated/assets.o
ARCHIVES := $(BUILD)/libsim.a $(BUILD)/libpacksim.a

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean help FORCE

all: $(BUILD)/packsim ## build the program

# The linker's list of the functions that the public header declares.
EXPORTS := $(BUILD)/generated/exports.list
$(EXPORTS): engine/packsim.h sim/mk/exports.sh
	@mkdir -p $(@D) && sh sim/mk/exports.sh $(DARWIN) <$< >$@

# A policy plug-in may call any of those, so the whole engine is linked in. Nothing else is
# exported, or it would take the place of a plug-in's own function of the same name.
ifdef DARWIN
EXPORT_ENGINE := -Wl,-exported_symbols_list,$(EXPORTS)
else
EXPORT_ENGINE := -Wl,--dynamic-list=$(EXPORTS)
endif

$(BUILD)/packsim: $(BUILD)/sim/cli/main.o $(BUILD)/libsim.a $(ENGINE_OBJECTS) | $(EXPORTS)
	$(call step,LD) $(LINK) $(EXPORT_ENGINE) -o $@ $^ $(LIBRARIES)

$(BUILD)/libpacksim.a: $(ENGINE_OBJECTS) $(BUILD)/generated/sources.list
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(ENGINE_OBJECTS)

$(BUILD)/libsim.a: $(SIM_OBJECTS) $(BUILD)/generated/sources.list
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(SIM_OBJECTS)

# Rewrites $@ only when its lines change, so that nothing is rebuilt needlessly.
remember = @mkdir -p $(@D) && printf '%s\n' $(1) >$@.new && \
           { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

# A registry is the list of a folder's files, as ENTRY(name) lines.
entries = $(patsubst %,'ENTRY(%)',$(sort $(basename $(notdir $(wildcard $(1)/*.c))))) ''
REGISTRIES := $(patsubst %,$(BUILD)/generated/%.inc,policies formats queues models statistics \
                                                systems commands)

$(BUILD)/generated/policies.inc: FORCE
	$(call remember,$(call entries,engine/policy))
$(BUILD)/generated/formats.inc: FORCE
	$(call remember,$(call entries,sim/input/formats))
$(BUILD)/generated/queues.inc: FORCE
	$(call remember,$(call entries,sim/replay/queues))
$(BUILD)/generated/models.inc: FORCE
	$(call remember,$(call entries,sim/replay/models))
$(BUILD)/generated/statistics.inc: FORCE
	$(call remember,$(call entries,sim/replay/stats))
$(BUILD)/generated/systems.inc: FORCE
	$(call remember,$(patsubst sim/system/%/system.c,'ENTRY(%)',$(sort $(wildcard sim/system/*/system.c))) '')
$(BUILD)/generated/commands.inc: FORCE
	$(call remember,$(call entries,sim/cli/commands))
$(BUILD)/generated/sources.list: FORCE
	$(call remember,$(ENGINE_SOURCES) $(SIM_SOURCES) $(ASSETS))

# Another compiler or other flags rebuild everything.
FLAGS := $(subst ',,$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS))
$(BUILD)/generated/flags.list: FORCE
	$(call remember,'$(FLAGS)')

$(BUILD)/generated/libraries.found: sim/mk/libraries.sh $(BUILD)/generated/flags.list
	@sh $< $(LINK) $(BREW:%=-isystem %/include) $(CPPFLAGS) && touch $@
$(SIM_OBJECTS) $(BUILD)/sim/cli/main.o: | $(BUILD)/generated/libraries.found

$(BUILD)/generated/assets.c: sim/base/embed.sh $(ASSETS) $(BUILD)/generated/sources.list
	@sh sim/base/embed.sh $(ASSETS) >$@

$(BUILD)/generated/assets.o: $(BUILD)/generated/assets.c
	$(call step,CC) $(COMPILE) -c -o $@ $<

$(BUILD)/%.o: %.c $(BUILD)/generated/flags.list | $(REGISTRIES)
	$(call step,CC) $(COMPILE) -MMD -MP -c -o $@ $<

clean: ## remove everything built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1	\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
	    sort | expand -t 16

include sim/mk/install.mk
include sim/study/compare/runner/mpi.mk
include tests/tests.mk
include tests/browser/browser.mk
include tests/fuzz/fuzz.mk
include tests/stored/stored.mk
include bench/bench.mk
include bench/traces.mk
include .ci/coverage.mk
include .ci/lint.mk
-include $(call files,$(addprefix $(BUILD)/,engine sim tests bench pic),-name '*.d')
