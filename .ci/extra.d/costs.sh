#!/usr/bin/env bash
# In the default build, an item costs no more allocations, system calls or instructions than budgeted.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need strace valgrind
./bootstrap prepare
make_in .. check-costs
