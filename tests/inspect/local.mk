suites += tests/inspect/inspect
tests_inspect_inspect_SOURCES = tests/inspect/dump.c tests/inspect/progress.c
tap_programs += tests/inspect/deadlock
test_programs += tests/inspect/odd-names
tap_scripts += tests/inspect/formats.sh
