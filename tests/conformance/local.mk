test_programs += tests/conformance/scenario
tests_conformance_scenario_SOURCES = \
	tests/conformance/ap.c \
	tests/conformance/check.c \
	tests/conformance/disturb.c \
	tests/conformance/expressions.c \
	tests/conformance/flows.c \
	tests/conformance/language.h \
	tests/conformance/main.c \
	tests/conformance/pool.c \
	tests/conformance/pool.h \
	tests/conformance/ports.c \
	tests/conformance/reader.c \
	tests/conformance/reader.h \
	tests/conformance/record.c \
	tests/conformance/relay.c \
	tests/conformance/run.c \
	tests/conformance/signals.c \
	tests/conformance/tasks.c \
	tests/conformance/terms.c \
	tests/faults/shortage.c \
	tests/faults/shortage.h

tap_scripts += tests/conformance/corpus.sh tests/conformance/disturbed.sh tests/conformance/runner.sh

EXTRA_DIST += \
	tests/conformance/README.md \
	tests/conformance/beyond.scn \
	tests/conformance/flows.scn \
	tests/conformance/ports.scn \
	tests/conformance/processes.scn \
	tests/conformance/signals.scn \
	tests/conformance/tasks.scn
