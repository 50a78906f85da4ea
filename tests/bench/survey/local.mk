survey_cases = tests/bench/survey/survey.h tests/bench/survey/cases.c tests/bench/survey/kit.c \
	tests/bench/survey/combiners.c tests/bench/survey/ends.c tests/bench/survey/io.c \
	tests/bench/survey/ports.c tests/bench/survey/signals.c tests/bench/survey/sizes.c \
	tests/bench/survey/stages.c tests/bench/survey/tasks.c tests/bench/survey/text.c \
	tests/bench/survey/threads.c tests/bench/survey/timers.c

test_programs += tests/bench/survey/survey
tests_bench_survey_survey_SOURCES = $(survey_cases) tests/bench/survey/survey.c

# Most callbacks here have no use for their context.
tests/bench/survey/%.o: warnings = $(STRICT_WARNINGS) -Wno-unused-parameter

.PHONY: survey
survey: tests/bench/survey/survey
	@tests/bench/survey/survey $(ONLY)

tap_scripts += tests/bench/survey/coverage.sh tests/bench/survey/results.sh
EXTRA_DIST += tests/bench/survey/README.md tests/bench/survey/budgets.txt \
	tests/bench/survey/costs.sh tests/bench/survey/unmeasured.txt

# Built only on request, since it has a malloc of its own, as a sanitizer does.
EXTRA_PROGRAMS += tests/bench/survey/costs
CLEANFILES += tests/bench/survey/costs
tests_bench_survey_costs_SOURCES = $(survey_cases) tests/bench/survey/costs.c

.PHONY: check-costs update-costs
check-costs: tests/bench/survey/costs
	@CFLAGS='$(CFLAGS)' TEST_LOGS=test-logs/costs $(run_tests) --scripts tests/bench/survey/costs.sh

update-costs: tests/bench/survey/costs
	@top_srcdir='$(top_srcdir)' top_builddir=. CC='$(CC)' CFLAGS='$(CFLAGS)' \
	    WEIR_SANITIZER='$(SANITIZER)' $(top_srcdir)/tests/bench/survey/costs.sh --update
