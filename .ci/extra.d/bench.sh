#!/usr/bin/env bash
# The runner of `make bench`: its types, arithmetic and refusals. Nothing is timed.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need python3 mypy
mypy --strict --cache-dir=/dev/null tests/bench/*.py
mkdir -p "$work/bench"
run_tests_in bench --scripts tests/bench/runner-test.sh
