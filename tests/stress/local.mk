suites += tests/stress/crowd tests/stress/races
suites += tests/stress/edges

test_programs += tests/stress/stress
tests_stress_stress_SOURCES = tests/stress/crossings.c tests/stress/graph.c tests/stress/round.c \
	tests/stress/round.h tests/stress/stress.c
tap_scripts += tests/stress/stress.sh

# make stress [SECONDS=60] [SEED=n]
.PHONY: stress
stress: tests/stress/stress
	tests/stress/stress $(or $(SECONDS),60) $(SEED)
