# `make` builds build/packsim and installs nothing. `make help` lists the rest.

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
VERSION := $(shell sed -n 's/^.define PS_VERSION "\(.*\)"/\1/p' engine/packsim.h)
JOBS := $(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 1)
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
            -Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings
# Fused multiply-add would make results depend on the instruction set.
LANGUAGE := -std=c17 -D_XOPEN_SOURCE=700 -D_DARWIN_C_SOURCE -ffp-contract=off -pthread
INCLUDES := -Iengine -Isim -Itests -I$(BUILD)/generated
COMPILE = $(CC) $(LANGUAGE) $(INCLUDES) $(WARNINGS) $(if $(WERROR),-Werror) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS)
LIBRARIES := -lgsl -lgslcblas -lcsv -lyaml -lyajl -lglpk -lz -ldl -lm $(LDLIBS)

files = $(sort $(shell find $(1) -type f $(2) 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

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

# The whole engine is linked in and exported, as a policy plug-in may call any of it.
$(BUILD)/packsim: $(BUILD)/sim/cli/main.o $(BUILD)/libsim.a $(ENGINE_OBJECTS)
	$(LINK) -rdynamic -o $@ $^ $(LIBRARIES)

$(BUILD)/libpacksim.a: $(ENGINE_OBJECTS) $(BUILD)/generated/sources.list
	@rm -f $@ && $(AR) qcs $@ $(ENGINE_OBJECTS)

$(BUILD)/libsim.a: $(SIM_OBJECTS) $(BUILD)/generated/sources.list
	@rm -f $@ && $(AR) qcs $@ $(SIM_OBJECTS)

# Rewrites $@ only when its lines change, so that nothing is rebuilt needlessly.
remember = @mkdir -p $(@D) && printf '%s\n' $(1) >$@.new && \
           { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

# A registry is the list of a folder's files, as ENTRY(name) lines.
entries = $(patsubst %,'ENTRY(%)',$(sort $(basename $(notdir $(wildcard $(1)/*.c))))) ''
REGISTRIES := $(patsubst %,$(BUILD)/generated/%.inc,policies formats queues systems commands)

$(BUILD)/generated/policies.inc: FORCE
	$(call remember,$(call entries,engine/policy))
$(BUILD)/generated/formats.inc: FORCE
	$(call remember,$(call entries,sim/input/formats))
$(BUILD)/generated/queues.inc: FORCE
	$(call remember,$(call entries,sim/replay/queues))
$(BUILD)/generated/systems.inc: FORCE
	$(call remember,$(call entries,sim/system/systems))
$(BUILD)/generated/commands.inc: FORCE
	$(call remember,$(call entries,sim/cli/commands))
$(BUILD)/generated/sources.list: FORCE
	$(call remember,$(ENGINE_SOURCES) $(SIM_SOURCES) $(ASSETS))

$(BUILD)/generated/assets.c: sim/base/embed.sh $(ASSETS) $(BUILD)/generated/sources.list
	@sh sim/base/embed.sh $(ASSETS) >$@

$(BUILD)/generated/assets.o: $(BUILD)/generated/assets.c
	$(COMPILE) -c -o $@ $<

$(BUILD)/%.o: %.c | $(REGISTRIES)
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

clean: ## remove everything built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1	\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16

# Each area keeps its own targets beside its files.
include $(call files,.ci bench sim tests,-name '*.mk')
-include $(call files,$(addprefix $(BUILD)/,engine sim tests bench),-name '*.d')
