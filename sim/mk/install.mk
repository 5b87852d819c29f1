PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/packsim
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions

# Programs record this number; docs/reference/compatibility.md says when it rises.
SOVERSION := 1
ifdef DARWIN
SONAME := libpacksim.$(SOVERSION).dylib
LINK_NAME := libpacksim.dylib
SHARED_FLAGS = -dynamiclib -Wl,-install_name,@rpath/$(SONAME) -Wl,-exported_symbols_list,$(EXPORTS)
else
SONAME := libpacksim.so.$(SOVERSION)
LINK_NAME := libpacksim.so
SHARED_FLAGS = -shared -Wl,-soname,$(SONAME) -Wl,--version-script=$(BUILD)/lib/version.map
endif

PIC_OBJECTS := $(ENGINE_SOURCES:%.c=$(BUILD)/pic/%.o)
MANUAL := README.md LICENSE $(call files,docs,! -name '.*')

.PHONY: library install uninstall dist deb install-check

library: $(BUILD)/lib/$(SONAME) $(BUILD)/lib/libpacksim.a ## build the engine alone, as libpacksim

# Without link-time optimisation, the archive suits any compiler.
$(BUILD)/pic/%.o: %.c $(BUILD)/generated/flags.list | $(REGISTRIES)
	$(call step,CC) $(COMPILE) -fPIC -fno-lto -MMD -MP -c -o $@ $<

$(BUILD)/lib/libpacksim.a: $(PIC_OBJECTS) $(BUILD)/generated/sources.list
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(PIC_OBJECTS)

$(BUILD)/lib/version.map: $(EXPORTS)
	@mkdir -p $(@D) && sed 's/^{$$/{ global:/; s/^};$$/local: *; };/' $< >$@

$(BUILD)/lib/$(SONAME): $(PIC_OBJECTS) $(BUILD)/lib/version.map $(BUILD)/generated/sources.list
	$(call step,LD) $(LINK) $(SHARED_FLAGS) -o $@ $(PIC_OBJECTS) -lm

$(BUILD)/share/packsim.1: $(BUILD)/packsim
	$(call step,GEN) $< man >$@

$(BUILD)/share/completion.%: $(BUILD)/packsim
	$(call step,GEN) $< completion $* >$@

# $(call put,MODE,SOURCE,FOLDER,NAME). Folders that exist keep their modes.
put = umask 022 && mkdir -p "$(DESTDIR)$(3)" && install -m $(1) $(2) "$(DESTDIR)$(3)/$(4)"

install: all library $(addprefix $(BUILD)/share/,packsim.1 completion.bash completion.zsh) ## install under PREFIX, staged in DESTDIR if that is set
	@$(call put,755,$(BUILD)/packsim,$(BINDIR),packsim)
	@$(call put,644,$(BUILD)/share/packsim.1,$(MANDIR)/man1,packsim.1)
	@$(call put,644,$(BUILD)/share/completion.bash,$(BASHDIR),packsim)
	@$(call put,644,$(BUILD)/share/completion.zsh,$(ZSHDIR),_packsim)
	@$(call put,644,engine/packsim.h,$(INCLUDEDIR),packsim.h)
	@$(call put,644,engine/packsim_queue.h,$(INCLUDEDIR),packsim_queue.h)
	@$(call put,644,$(BUILD)/lib/libpacksim.a,$(LIBDIR),libpacksim.a)
	@$(call put,644,$(BUILD)/lib/$(SONAME),$(LIBDIR),$(SONAME))
	@$(if $(DARWIN),install_name_tool -id "$(LIBDIR)/$(SONAME)" "$(DESTDIR)$(LIBDIR)/$(SONAME)")
	@ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/$(LINK_NAME)"
	@rm -f $(BUILD)/share/packsim.pc && printf '%s\n' \
	    'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' \
	    'Name: packsim' 'Description: Places GPU jobs on a simulated cluster' 'Version: $(VERSION)' \
	    'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -lpacksim' 'Libs.private: -lm' \
	    >$(BUILD)/share/packsim.pc
	@$(call put,644,$(BUILD)/share/packsim.pc,$(LIBDIR)/pkgconfig,packsim.pc)
	@for page in $(MANUAL); do \
	    $(call put,644,$$page,$(DOCDIR)/$$(dirname $$page),$${page##*/}) || exit; done
	@echo "Installed packsim $(VERSION) in $(DESTDIR)$(PREFIX)"

uninstall: ## remove what install put there
	@rm -f "$(DESTDIR)$(BINDIR)/packsim" "$(DESTDIR)$(MANDIR)/man1/packsim.1" \
	    "$(DESTDIR)$(BASHDIR)/packsim" "$(DESTDIR)$(ZSHDIR)/_packsim" \
	    "$(DESTDIR)$(INCLUDEDIR)/packsim.h" "$(DESTDIR)$(INCLUDEDIR)/packsim_queue.h" \
	    $(MANUAL:%="$(DESTDIR)$(DOCDIR)/%") \
	    $(patsubst %,"$(DESTDIR)$(LIBDIR)/%",libpacksim.a $(SONAME) $(LINK_NAME) pkgconfig/packsim.pc)
	@find "$(DESTDIR)$(DOCDIR)" -depth -type d -empty -delete 2>/dev/null || true
	@echo "Removed packsim from $(DESTDIR)$(PREFIX)"

dist: ## pack the source as build/packsim-VERSION.tar.gz
	@sh sim/mk/dist.sh $(BUILD) packsim-$(VERSION)

DEB_ROOT := $(BUILD)/deb/debian/packsim
deb: ## build a Debian package in build/
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory $(PARALLEL) install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
	    LIBDIR=/usr/lib/$$($(CC) -print-multiarch) ZSHDIR=/usr/share/zsh/vendor-completions
	@sh sim/mk/deb.sh $(BUILD) $(VERSION)

install-check: ## install from a clone, a tarball and a Debian package, and use each
	@$(RUN_TESTS) tests/install/install_test.py
