#!/usr/bin/env bash
# usage: check.sh [MODEL...]
#
# Searches every case of each model with Spin, and again with each planted fault. README.md has the
# lines of a model's first comment that this reads.
set -u
models=$(cd "$(dirname "$0")" && pwd)
top=$models/../..
# shellcheck source=tests/harness/tap.sh
. "$top/tests/harness/tap.sh"

if ! command -v spin >/dev/null; then
    echo "1..0 # SKIP the models need Spin: install spin"
    exit
fi

# runs_of MODEL: a line "MODEL CASE FAULT DESCRIPTION" for each search; FAULT is NO_FAULT for a case.
runs_of() {
    awk -v model="$1" '$1 == "*" && ($2 == "case" || $2 == "fault") && sub(/:$/, "", $3) {
        if ($2 == "case") { name = $3; fault = "NO_FAULT" } else fault = $3
        $1 = $2 = $3 = ""
        print model, name, fault, $0
    }' "$models/$1.pml"
}

# search MODEL CASE FAULT. Compiling takes longer than searching, so it is not optimised.
search() {
    mkdir "$scratch/$1.$2.$3" && cd "$scratch/$1.$2.$3" || return
    {
        spin "-D$2" "-D$3" -a "$models/$1.pml" &&
            cc -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c &&
            ./pan -n -w21 -m100000
    } >report 2>&1
}

# pan exits with 0 whatever it finds, and counts no error when it runs out of depth or memory.
holds() {
    cat "$1"
    grep -q 'errors: 0$' "$1" && ! grep -qiE 'too small|not completed|out of memory|MEMLIM' "$1"
}

is_caught() {
    cat "$1"
    grep -qE '^pan:1: (assertion violated|invalid end state)' "$1"
}

# refuses_shallow_search DIRECTORY: of a search that holds.
refuses_shallow_search() {
    cd "$1" && ./pan -n -w10 -m5 >shallow && grep -q 'errors: 0$' shallow && ! holds shallow
}

# A definition begins in the first column; a call does not.
mirrors_exist() {
    local file names name status=1
    while read -r _ _ file names; do
        for name in $names; do
            grep -qE "^[a-zA-Z].*[ *]$name\(" "$top/${file%:}" || {
                echo "${file%:} does not define $name"
                return 1
            }
            status=0
        done
    done < <(grep '^ \* mirrors ' "$1")
    return "$status"
}

if (($# == 0)); then
    set -- "$models"/*.pml
    set -- "${@##*/}"
    set -- "${@%.pml}"
fi

for model; do
    runs_of "$model"
done >"$scratch/runs"

export -f search
export models scratch
cut -d' ' -f1-3 "$scratch/runs" | xargs -r -L1 -P"$(nproc)" bash -c 'search "$@"' search

check "the functions that wakeup.inc mirrors exist" mirrors_exist "$models/wakeup.inc"
for model; do
    check "$model: the functions that it mirrors exist" mirrors_exist "$models/$model.pml"
    check "$model: it has a planted fault" grep -q '^ \* fault ' "$models/$model.pml"
done
while read -r model case fault description; do
    report=$scratch/$model.$case.$fault/report
    if [[ $fault == NO_FAULT ]]; then
        check "$model holds when $description" holds "$report"
        awk -v name="$model $case" '/states, stored/ { print "#: " name ": " $1 " states" }' "$report"
    else
        check "$model fails if $description" is_caught "$report"
    fi
done <"$scratch/runs"
read -r model case fault _ <"$scratch/runs"
check "a search that is cut short fails" refuses_shallow_search "$scratch/$model.$case.$fault"
finish
