#!/usr/bin/env bash
# gdb and the sanitizers see a fiber's frames, and stop at the first of them.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
faulty=${top_builddir:?}/tests/fibers/faulty
ulimit -c 0

# reports PATTERN COMMAND...: the command's output, which is kept in $output, matches.
reports() {
    output=$("${@:2}" 2>&1)
    echo "$output"
    [[ $output =~ $1 ]]
}

under_gdb() {
    gdb -batch -nx -iex 'set debuginfod enabled off' -ex run -ex backtrace --args "$@"
}

backtrace_ends_cleanly() {
    reports 'inner_helper.*faulty_body' under_gdb "$faulty" trap || return
    local frames=${output#*faulty_body}
    # With swapcontext, the C library's first frame has no name and gdb goes one past it.
    grep -q '^#define WEIR_UCONTEXT' "$top_builddir/config.h" && return
    [[ $frames != *'Backtrace stopped'* && $frames != *'0x0000000000000000'* ]] &&
        (($(grep -c '^#' <<<"$frames") <= 2))
}

name="gdb's backtrace shows the body and ends cleanly"
if reports 'exited normally' under_gdb true >/dev/null; then
    check "$name" backtrace_ends_cleanly
else
    skip "$name" "gdb is missing, or may not trace a process"
fi

case ${WEIR_SANITIZER:-} in
address)
    check "ASan names the body and the variable" \
        reports "stack-buffer-overflow.*inner_helper.*faulty_body.*'local'" "$faulty" overrun
    ;;
thread)
    check "TSan names the body on both sides of a race" \
        reports 'data race.*inner_helper.*faulty_body.*Previous.*inner_helper.*faulty_body' \
        "$faulty" race
    ;;
esac
finish
