#!/usr/bin/env bash
# Every constructor of a flow or a task in the core has a case in the survey, or a reason for none.
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
export LC_ALL=C

survey=${top_builddir:?}/tests/bench/survey/survey

# The headers of the core, without the adapters for other protocols.
core=(ap bridge channel combine consume describe embed executor fiber follow frame io kernel loop
    net operator parallel pool port process push resource share signal source stage task timing)

# Their names, less `weir_`. A declaration may break after its type.
constructors() (
    cd "$top_srcdir/include/weir" || exit
    cat "${core[@]/%/.h}" | tr '\n' ' ' |
        grep -oE 'WEIR_NEW weir_(flow|task) \* *weir_[a-z0-9_]+' | sed 's/.*weir_//' | sort -u
)

constructors >"$scratch/constructors"
"$survey" --list | cut -d/ -f1 | sort -u >"$scratch/cases"
awk '!/^#/ && NF > 1 { print $1 }' "$top_srcdir/tests/bench/survey/unmeasured.txt" |
    sort >"$scratch/excused"

# all_covered FILE: each constructor in the file has a case or a reason.
all_covered() {
    ! comm -23 "$1" <(sort "$scratch/cases" "$scratch/excused") |
        sed 's|.*|weir_& needs a case in tests/bench/survey, or a line in unmeasured.txt there|' |
        grep .
}

misses_none() {
    grep -qx map "$scratch/constructors" && ! all_covered <(echo novelty)
}

no_stale_reason() {
    ! comm -23 "$scratch/excused" <(comm -23 "$scratch/constructors" "$scratch/cases") | grep .
}

check "every constructor has a case or a reason" all_covered "$scratch/constructors"
check "a constructor with neither would be found" misses_none
check "every reason is for a constructor with no case" no_stale_reason
finish
