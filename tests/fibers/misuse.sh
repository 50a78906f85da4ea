#!/usr/bin/env bash
# Code that waits where it may not, or confuses tasks with flows, does not compile.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
read -ra cc <<<"${CC:-cc}"

# Older compilers only warn of a pointer of the wrong type, which C forbids.
compiles() {
    printf '%s\n' '#include <weir/weir.h>' "$1" |
        "${cc[@]}" -x c -std=c11 -Werror=incompatible-pointer-types -I"$top_srcdir/include" \
            -fsyntax-only -
}

# only_first_compiles CODE GOOD BAD: each takes the place of the @ in CODE.
only_first_compiles() {
    compiles "${1/@/"$2"}" && ! compiles "${1/@/"$3"}"
}

await='weir_await(p, weir_sleep(1), NULL)'
body="int body(weir_proc *p, void *ctx, void *out) { return $await; }"

check "a via body has no proc to await with" only_first_compiles \
    'int body(weir_job *job, void *ctx, void *out) { return @; }' 0 "$await"
check "a job does not pass for a proc" only_first_compiles \
    "int body(@ *p, void *ctx, void *out) { return $await; }" weir_proc weir_job
check "a map callback has no proc to await with" only_first_compiles \
    'int map(void *ctx, const void *in, void *out) { return @; }' 0 "$await"
check "a function that awaits is no via body" only_first_compiles \
    "$body weir_task *f(void) { return @ &weir_void_type, body, NULL); }" \
    'weir_sp(' 'weir_via(weir_blk(),'
check "a function that awaits is no map callback" only_first_compiles \
    "$body void *f(void) { return @ &weir_void_type, body, NULL); }" \
    'weir_sp(' 'weir_map(weir_range(0, 1),'
check "a flow cannot be awaited" only_first_compiles \
    'int f(weir_proc *p) { return weir_await(p, @, NULL); }' 'weir_sleep(1)' 'weir_range(0, 1)'
check "a flow cannot be joined" only_first_compiles \
    'weir_task *f(void) { return weir_gather(WEIR_TASKS(@)); }' 'weir_sleep(1)' 'weir_range(0, 1)'
check "a continuation cannot make a flow" only_first_compiles \
    '@ *next(void *ctx, const void *value);
     weir_task *f(void) { return weir_then(weir_sleep(1), &weir_i64_type, next, NULL); }' \
    weir_task weir_flow
finish
