#!/usr/bin/env bash
# A short run of `make stress`, and a planted fault for each of its checks.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"

stress=${top_builddir:?}/tests/stress/stress

# finds PLANT TEXT...: the run fails, and says each TEXT.
finds() {
    local report text
    report=$("$stress" 1 1 "$1" 2>&1) && return 1
    echo "$report"
    shift
    for text; do
        [[ $report == *$text* ]] || return
    done
}

check 'random graphs on real threads lose nothing' "$stress" 3
check 'an item that is never dropped is found' finds leak 'never dropped'
check 'an item that is dropped twice is found' finds double-drop 'dropped twice'
check 'an item that is lost is found' finds loss 'it succeeded with'
check 'an item out of order is found' finds disorder 'out of order'
check 'a hang is reported with its seed and what is live' finds hang 'SEED=' 'it has not ended' weir_for_each
check 'growing memory is found' finds growth 'memory grew'
finish
