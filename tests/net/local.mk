# suites += tests/net/NAME builds NAME.c as a Criterion suite and runs it.
