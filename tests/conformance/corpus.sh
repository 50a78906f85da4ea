#!/usr/bin/env bash
# Every scenario gives its recorded result: in order (seed 0), and under seeds that shuffle.
set -u
read -ra wrapper <<<"${TEST_WRAPPER:-}"
exec "${wrapper[@]}" "${top_builddir:?}/tests/conformance/scenario" --tap --seeds 8 \
    "${top_srcdir:?}"/tests/conformance/*.scn
