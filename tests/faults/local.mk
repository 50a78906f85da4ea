suites += tests/faults/faults
tests_faults_faults_SOURCES = \
	tests/faults/allocator.c \
	tests/faults/bridges.c \
	tests/faults/cancel.c \
	tests/faults/io.c \
	tests/faults/operators.c \
	tests/faults/releases.c \
	tests/faults/shortage.c \
	tests/faults/shortage.h \
	tests/faults/sweep.c \
	tests/faults/sweep.h \
	tests/faults/system.c \
	tests/faults/threads.c

# `make check` takes a sample of the slower sweeps; this takes them all.
.PHONY: check-faults
check-faults: tests/faults/faults tests/conformance/scenario
	@WEIR_FAULTS=all TEST_TIMEOUT=$${TEST_TIMEOUT:-3600} $(run_tests) \
	    --criterion tests/faults/faults --scripts tests/conformance/disturbed.sh
