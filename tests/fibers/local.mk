suites += tests/fibers/await tests/fibers/scope tests/fibers/stacks
tap_programs += tests/fibers/portable
test_programs += tests/fibers/faulty
tap_scripts += tests/fibers/misuse.sh tests/fibers/tools.sh

# What can run without Criterion: cross-built, or under valgrind.
.PHONY: check-portable
check-portable: tests/fibers/portable tests/conformance/scenario
	@$(run_tests) --programs tests/fibers/portable --scripts tests/conformance/corpus.sh
