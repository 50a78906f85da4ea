# Not Criterion suites: the kit forks, which ThreadSanitizer follows only from a process of one thread.
tap_programs += tests/kit/rules tests/kit/faults
kit_subjects = tests/kit/counter.c tests/kit/subjects.c tests/kit/subjects.h tests/kit/tally.c \
	tests/kit/third_party.h
tests_kit_rules_SOURCES = tests/kit/rules.c $(kit_subjects)
tests_kit_faults_SOURCES = tests/kit/faults.c tests/kit/meddler.c tests/kit/meddler.h $(kit_subjects)
