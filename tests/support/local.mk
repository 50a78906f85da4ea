support_sources += tests/support/support.c tests/support/support.h
