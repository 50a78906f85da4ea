suites += tests/stress/crowd tests/stress/races
suites += tests/stress/edges
