support_sources += tests/support/support.c tests/support/support.h
EXTRA_DIST += tests/support/cases.h
