#!/usr/bin/env bash
# usage: costs.sh [--update]
#
# Holds what an item costs against budgets.txt, as TAP; or rewrites the budgets for instructions.
# A cost is the difference between a long run and a short one, so that starting and ending cancel.
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
set -o pipefail
export LC_ALL=C

budgets=$top_srcdir/tests/bench/survey/budgets.txt
program=${top_builddir:?}/tests/bench/survey/costs
kinds=(allocations calls instructions)

give_up() {
    echo "Bail out! $*"
    exit 1
}

# Kernels and the C library choose their code by the processor, so that is part of the build.
describe_build() {
    local compiler
    read -ra compiler <<<"${CC:?}"
    echo "$("${compiler[@]}" -E -P - <<<__VERSION__) $(uname -m)" \
        "$(grep -owm1 avx2 /proc/cpuinfo || echo no-avx2) ${CFLAGS-}"
}

# Each counter runs the program, and prints one count for each run between two marks.

count_allocations() {
    "$program" "$@"
}

count_calls() {
    strace -f -qq -o "$scratch/trace" "$program" "$@" >/dev/null &&
        awk '/resumed>/ { next }
             /getppid\(/ { if (inside) print calls; inside = !inside; calls = 0; next }
             { calls++ }' "$scratch/trace"
}

count_instructions() {
    valgrind -q --tool=callgrind --dump-before=costs_mark --combine-dumps=yes \
        --callgrind-out-file="$scratch/profile" "$program" "$@" >/dev/null &&
        awk '/^totals:/ && part++ % 2 { print $2 }' "$scratch/profile"
}

# measure KIND CLOCK FEW MANY CASE...: add lines "KIND CASE COST" to $scratch/costs.
measure() {
    "count_$1" "${@:2}" | paste - - | paste <(printf '%s\n' "${@:5}") - |
        awk -v kind="$1" -v items=$(($4 - $3)) \
            'NF != 3 { exit 1 } { printf "%s %s %.5f\n", kind, $1, ($3 - $2) / items }' \
            >>"$scratch/costs" || give_up "could not count $1"
}

cost_of() {
    awk -v kind="$1" -v name="$2" '$1 == kind && $2 == name { print $3 }' "$scratch/costs"
}

# compare KIND CASE OPERATOR BUDGET
compare() {
    local cost
    cost=$(cost_of "$1" "$2")
    echo "$2 costs $cost $1 for each item; the budget is $4"
    [[ -n $cost ]] && awk "BEGIN { exit !($cost $3 $4) }"
}

# judge TITLE KIND CASE OPERATOR BUDGET
judge() {
    if [[ $2 == instructions && $build != "$budgeted_build" ]]; then
        return
    elif [[ $5 != - ]]; then
        check "$1 ($(cost_of "$2" "$3") against $5)" compare "${@:2}"
    fi
}

rewrite_budgets() {
    awk -v build="$build" '
        NR == FNR { cost[$2] = $3; next }
        $1 == "build" { $0 = "build " build }
        /^[a-z]/ && $1 != "build" && $4 != "-" {
            $0 = sprintf("%-38s %11s %8s %12.1f", $1, $2, $3, cost[$1] * 1.1 + 0.05)
        }
        { print }' "$scratch/costs" "$budgets" >"$scratch/new" && cp "$scratch/new" "$budgets"
}

[[ -z ${WEIR_SANITIZER-} ]] || give_up "costs cannot be counted under a sanitizer"
build=$(describe_build)
budgeted_build=$(sed -n 's/^build //p' "$budgets")
grep -vE '^(#|build |$)' "$budgets" >"$scratch/rows"
mapfile -t alone < <(awk '$4 != "-" { print $1 }' "$scratch/rows")
mapfile -t threaded < <(awk '$4 == "-" { print $1 }' "$scratch/rows")
on_one_thread=(ticking 5000 25000 "${alone[@]}" "${kinds[@]/#/planted/}")

if [[ ${1-} == --update ]]; then
    measure instructions "${on_one_thread[@]}"
    rewrite_budgets
    exit
fi

for kind in allocations calls; do
    measure "$kind" "${on_one_thread[@]}"
    measure "$kind" real 100000 400000 "${threaded[@]}"
done
if [[ $build == "$budgeted_build" ]]; then
    measure instructions "${on_one_thread[@]}"
else
    skip "instructions" "the budgets are for $budgeted_build, and this is $build"
fi

while read -ra row; do
    for i in "${!kinds[@]}"; do
        kind=${kinds[i]} budget=${row[i + 1]}
        judge "${row[0]} keeps to its $kind" "$kind" "${row[0]}" '<=' "$budget"
        [[ ${row[0]} != map ]] ||
            judge "map with planted $kind is caught" "$kind" "planted/$kind" '>' "$budget"
    done
done <"$scratch/rows"
finish
