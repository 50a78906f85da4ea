# suites += tests/fibers/NAME for Criterion, or tap_programs += for a main() that prints TAP.
# tests/local.mk describes the other variables.
