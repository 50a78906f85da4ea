#!/usr/bin/env bash
# A typed callback of the wrong signature does not compile, even with every warning turned off.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"

# define MACRO TYPES SIGNATURE: an @ in the signature stands for the name of a new function.
define() {
    count=$((count + 1))
    echo "${3/@/f$count}; WEIR_DEFINE_$1(stage$count, f$count, struct config, $2);"
    echo "void use$count(void); void use$count(void) { (void)stage$count; }"
}

# shape MACRO TYPES RIGHT WRONG...
shape() {
    local wrong
    define "$1" "$2" "$3" >>"$scratch/right"
    for wrong in "${@:4}"; do
        define "$1" "$2" "$wrong" >>"$scratch/wrong"
        echo "f$count must be" >>"$scratch/expected"
    done
}

count=0
echo '#include <weir/typed.h>
      struct config;' | tee "$scratch/right" >"$scratch/wrong"
ctx='struct config *' in='const int64_t *' both='weir_i64_type, weir_double_type'
shape MAP "$both" "int @($ctx, $in, double *)" \
    "int @($ctx, const double *, double *)" "int @($ctx, $in, int64_t *)" \
    "int @(char *, $in, double *)" "int @($ctx, int64_t *, double *)" \
    "int @(void *, const void *, void *)" "void @($ctx, $in, double *)" "int @($ctx, $in)"
for macro in MAP_PARALLEL TASK_MAP REDUCE REDUCTIONS; do
    shape "$macro" "$both" "int @($ctx, $in, double *)" "int @($ctx, const uint64_t *, double *)"
done
for macro in FILTER TAKE_WHILE SKIP_WHILE TAP FOR_EACH; do
    shape "$macro" weir_i64_type "int @($ctx, $in)" "int @($ctx, const int *)" "bool @($ctx, $in)"
done
shape TAP weir_socket_type "int @($ctx, weir_socket *const *)" "int @($ctx, weir_socket *)"
for macro in FLAT_MAP SWITCH_MAP; do
    shape "$macro" "$both" "weir_flow *@($ctx, $in)" "weir_task *@($ctx, $in)"
done
for macro in MAP_ASYNC MAP_ASYNC_UNORDERED THEN; do
    shape "$macro" "$both" "weir_task *@($ctx, $in)" "weir_flow *@($ctx, $in)"
done
shape SP weir_void_type "int @(weir_proc *, $ctx, void *)" "int @(weir_job *, $ctx, void *)"
shape VIA weir_int_type "int @(weir_job *, $ctx, int *)" "int @(weir_proc *, $ctx, int *)"

accepts_right() {
    "$@" -Wall -Wextra -Wshadow -Wconversion -Werror -I"$top_srcdir/include" -fsyntax-only \
        - <"$scratch/right"
}

refuses_each_wrong() {
    local limit=-fmax-errors=0
    [[ $("$@" --version) != *clang* ]] || limit=-ferror-limit=0
    ! "$@" -w "$limit" -I"$top_srcdir/include" -fsyntax-only - <"$scratch/wrong" 2>"$scratch/said" &&
        grep 'error: static.assert' "$scratch/said" | grep -oE 'f[0-9]+ must be' |
        diff "$scratch/expected" -
}

for compiler in 'gcc -x c -std=c11' 'clang -x c -std=c11' \
    'g++ -x c++ -std=c++11' 'clang++ -x c++ -std=c++17'; do
    read -ra command <<<"$compiler"
    if command -v "${command[0]}" >/dev/null; then
        check "${command[0]} takes the right signatures with no warning" accepts_right "${command[@]}"
        check "${command[0]} refuses each wrong one by name" refuses_each_wrong "${command[@]}"
    else
        skip "${command[0]} checks signatures" "it is not installed"
    fi
done
finish
