# suites += tests/pool/NAME builds NAME.c as a Criterion suite and runs it.
