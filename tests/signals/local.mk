suites += tests/signals/directed
tests_signals_directed_SOURCES = tests/signals/script.c tests/signals/script.h \
	tests/signals/atom.c tests/signals/latest.c tests/signals/cp.c tests/signals/publisher.c \
	tests/signals/reactor.c
