suites += tests/rs/boundary tests/rs/channel tests/rs/observe tests/rs/parallel
support_sources += tests/rs/threads.c tests/rs/threads.h
