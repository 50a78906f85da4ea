suites += tests/io/read tests/io/split
