MPICC ?= mpicc

.PHONY: mpi

mpi: $(BUILD)/packsim-mpi ## build packsim-mpi, whose `compare` spreads over MPI ranks

$(BUILD)/mpi/ranks.o: sim/study/compare/ranks.c sim/study/compare/ranks.h $(wildcard sim/base/*.h)
	@command -v $(firstword $(MPICC)) >/dev/null || \
	    { echo "$(MPICC) is missing; install MPICH or Open MPI, or set MPICC" >&2; exit 1; }
	@mkdir -p $(@D)
	$(MPICC) $(filter-out $(CC),$(COMPILE)) -DPACKSIM_MPI -c -o $@ $<

# It comes before the archive, whose own ranks.o is then never needed.
$(BUILD)/packsim-mpi: $(BUILD)/sim/cli/main.o $(BUILD)/mpi/ranks.o $(BUILD)/libsim.a $(ENGINE_OBJECTS)
	$(MPICC) $(filter-out $(CC),$(LINK)) -rdynamic -o $@ $^ $(LIBRARIES)
