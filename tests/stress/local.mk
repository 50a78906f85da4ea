suites += tests/stress/crowd tests/stress/races
