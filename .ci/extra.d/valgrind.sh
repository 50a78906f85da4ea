#!/usr/bin/env bash
# Valgrind follows fibers, finds no error, and after weir_shutdown finds no block, reachable or not.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need valgrind
# Unoptimised, which builds soonest and gives valgrind no false alarm.
configure_in valgrind --disable-static CFLAGS='-O0 -g1'

export VALGRIND_OPTS='--quiet --error-exitcode=99 --fair-sched=try
    --leak-check=full --show-leak-kinds=all --errors-for-leak-kinds=all'
TEST_WRAPPER=valgrind make_in valgrind check-portable
