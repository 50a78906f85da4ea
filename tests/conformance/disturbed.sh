#!/usr/bin/env bash
# Every scenario ends well whichever allocation fails, and before whichever step it is cancelled.
# This takes a sample; WEIR_FAULTS=all, which `make check-faults` sets, takes all under two seeds.
set -u
sample=(--seed 1 --disturb 8)
[[ -z ${TEST_WRAPPER:-} ]] || sample=(--seed 3 --disturb 256)
case ${WEIR_FAULTS:-${WEIR_SANITIZER:-}} in
all) sample=(--seeds 2 --disturb 1) ;;
address) sample=(--seed 2 --disturb 64) ;;
thread) exec echo '1..0 # SKIP the scenarios have one thread' ;;
esac
read -ra wrapper <<<"${TEST_WRAPPER:-}"
exec "${wrapper[@]}" "${top_builddir:?}/tests/conformance/scenario" --tap "${sample[@]}" \
    "${top_srcdir:?}"/tests/conformance/*.scn
