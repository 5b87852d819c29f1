MPICC ?= mpicc
HAVE_MPI := $(shell command -v $(firstword $(MPICC)))
# The wrapper must use the compiler that built the other objects.
WITH_MPI = MPICH_CC='$(CC)' OMPI_CC='$(CC)' $(MPICC)

.PHONY: mpi

mpi: $(BUILD)/packsim-mpi ## build packsim-mpi, whose `compare` spreads over MPI ranks

check: $(if $(HAVE_MPI),mpi)

$(BUILD)/mpi/mpi.o: sim/study/compare/runner/mpi.c sim/study/compare/runner/runner.h $(wildcard sim/base/*.h) \
                      $(BUILD)/generated/flags.list
	$(if $(HAVE_MPI),,$(error $(MPICC) is missing; install MPICH or Open MPI, or set MPICC))
	$(call step,CC) $(WITH_MPI) $(filter-out $(CC),$(COMPILE)) -DPACKSIM_MPI -c -o $@ $<

# It comes before the archive, whose own mpi.o is then never needed.
$(BUILD)/packsim-mpi: $(BUILD)/sim/cli/main.o $(BUILD)/mpi/mpi.o $(BUILD)/libsim.a \
                      $(ENGINE_OBJECTS) | $(EXPORTS)
	$(call step,LD) $(WITH_MPI) $(filter-out $(CC),$(LINK)) $(EXPORT_ENGINE) -o $@ $^ $(LIBRARIES)
