tap_programs += tests/fuzz/seeded
tests_fuzz_seeded_SOURCES = tests/fuzz/framers.c tests/fuzz/framers.h tests/fuzz/seeded.c

# make fuzz-NAME [SECONDS=n] runs a target under libFuzzer, which needs clang. It starts from what the
# target's `seeded` program writes, and keeps what it learns in fuzz/NAME.corpus.
SECONDS ?= 60
fuzz_cc = clang -O1 -gline-tables-only -pthread -fsanitize=address,undefined -fno-sanitize-recover=all
fuzz_library = $(patsubst %,fuzz/%.o,$(filter %.c %.S,$(lib_sources)))

fuzz/%.o: % $(filter %.h,$(lib_sources) $(public_headers))
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(fuzz_cc) -fsanitize=fuzzer-no-link -std=gnu11 $(AM_CPPFLAGS) -c $< -o $@

# $(call fuzz,LONGEST-INPUT), in a rule for fuzz-NAME that needs its `seeded` program and then objects.
fuzzer = $(@:fuzz-%=fuzz/%)
fuzz = $(fuzz_cc) -fsanitize=fuzzer $(filter %.o,$^) $(lib_libweir_la_LIBADD) -o $(fuzzer) && \
	$(MKDIR_P) $(fuzzer).corpus && $< $(fuzzer).corpus && \
	$(fuzzer) -max_total_time=$(SECONDS) -max_len=$1 -timeout=30 -artifact_prefix=fuzz/ $(fuzzer).corpus

.PHONY: fuzz-framers
fuzz-framers: tests/fuzz/seeded$(EXEEXT) fuzz/tests/fuzz/framers.c.o $(fuzz_library)
	$(call fuzz,10000)
