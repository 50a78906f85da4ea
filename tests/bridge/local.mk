# suites += tests/bridge/NAME builds NAME.c as a Criterion suite and runs it.
