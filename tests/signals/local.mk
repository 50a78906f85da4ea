suites += tests/signals/directed tests/signals/property
tests_signals_directed_SOURCES = tests/signals/script.c tests/signals/script.h \
	tests/signals/atom.c tests/signals/cp.c tests/signals/differences.c tests/signals/latest.c \
	tests/signals/publisher.c tests/signals/reactor.c tests/signals/scale.c tests/signals/threads.c \
	tests/signals/wired.c
tests_signals_property_SOURCES = tests/signals/graph.c tests/signals/graph.h tests/signals/property.c
tap_scripts += tests/signals/conformance-page.sh tests/signals/spreadsheet.sh
