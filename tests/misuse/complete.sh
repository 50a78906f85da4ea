#!/usr/bin/env bash
# Every function that libweir exports has a row in tests/misuse.
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
export LC_ALL=C

library=${top_builddir:?}/lib/.libs/libweir.so
if [[ ! -e $library ]]; then
    echo "1..0 # SKIP the shared library was not built"
    exit
fi

read -ra wrapper <<<"${TEST_WRAPPER:-}"
"${wrapper[@]}" "$top_builddir/tests/misuse/table" --list | sort >"$scratch/rows"
nm -D --defined-only "$library" | awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }' |
    sort >"$scratch/exported"

# has_every_row FILE
has_every_row() {
    ! comm -23 "$scratch/exported" "$1" | sed 's|$| needs a row in tests/misuse; see table.h|' | grep .
}

finds_a_missing_row() {
    ! has_every_row <(grep -vx weir_map "$scratch/rows")
}

check "every exported function has a row" has_every_row "$scratch/rows"
check "a missing row would be found" finds_a_missing_row
finish
