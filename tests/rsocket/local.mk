suites += tests/rsocket/suite
tests_rsocket_suite_SOURCES = \
	tests/rsocket/connection.c \
	tests/rsocket/interactions.c \
	tests/rsocket/limits.c \
	tests/rsocket/protocol.h \
	tests/rsocket/raw.c \
	tests/rsocket/raw.h \
	tests/rsocket/requester.c \
	tests/rsocket/responder.c \
	tests/rsocket/rig.c \
	tests/rsocket/rig.h
tests/rsocket/%.o: warnings += -Wno-missing-field-initializers

tap_scripts += tests/rsocket/rscat.sh

# The fuzz target on seeded input. It calls the parser, which the library does not export.
tap_programs += tests/rsocket/seeded
tests_rsocket_seeded_SOURCES = tests/rsocket/seeded.c tests/rsocket/fuzz.c tests/rsocket/fuzz.h \
	flows/rsocket/wire.c

# make fuzz-rsocket [SECONDS=n] [CORPUS=dir] runs it under libFuzzer, which needs clang.
SECONDS = 60
CORPUS = fuzz/corpus
fuzz_objects = $(patsubst %,fuzz/%.o,$(filter %.c %.S,$(lib_sources)) tests/rsocket/fuzz.c)
fuzz_cc = clang -O1 -gline-tables-only -pthread -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz/%.o: % $(filter %.h,$(lib_sources) $(public_headers))
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(fuzz_cc) -fsanitize=fuzzer-no-link -std=gnu11 $(AM_CPPFLAGS) -c $< -o $@

fuzz/rsocket: $(fuzz_objects)
	$(AM_V_CCLD)$(fuzz_cc) -fsanitize=fuzzer $(fuzz_objects) $(lib_libweir_la_LIBADD) -o $@

.PHONY: fuzz-rsocket
fuzz-rsocket: fuzz/rsocket tests/rsocket/seeded$(EXEEXT)
	@$(MKDIR_P) '$(CORPUS)'
	tests/rsocket/seeded '$(CORPUS)'
	fuzz/rsocket -max_total_time=$(SECONDS) -max_len=2048 -timeout=30 -artifact_prefix=fuzz/ '$(CORPUS)'

CLEANFILES += fuzz/rsocket $(fuzz_objects)
