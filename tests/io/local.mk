# suites += tests/io/NAME builds NAME.c as a Criterion suite and runs it.
# tests/local.mk describes the other variables.
