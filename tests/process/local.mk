# suites += tests/process/NAME builds NAME.c as a Criterion suite and runs it.
