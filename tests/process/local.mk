suites += tests/process/follow tests/process/signal
