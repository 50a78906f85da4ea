#!/usr/bin/env bash
# The scenario runner fails what it should, says why, and goes on to the next case.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
scenario=${top_builddir:?}/tests/conformance/scenario
cd "$scratch" || exit

good='(case good (run (value 1)) (expect (trace) (end 0 ok 1)))'
echo "$good" >good.scn

# prints STATUS PATTERN ARGUMENT...: all of the output matches the pattern, and there is no other.
prints() {
    local output status
    output=$("$scenario" "${@:3}" 2>&1)
    status=$?
    echo "exit status $status: $output"
    # shellcheck disable=SC2053
    [[ $status == "$1" && $output == $2 ]]
}

# rejects_file CAUSE FILE: that is one failure, and the next file still runs.
rejects_file() {
    prints 1 "$2: $1"$'\n1 passed, 1 failed' "$2" good.scn
}

# rejects_text CAUSE TEXT, which may have backslash escapes.
rejects_text() {
    printf %b "$2" >bad.scn
    rejects_file "$1" bad.scn
}

# fails CAUSE PARTS: a case of those parts fails, and the next one still runs.
fails() {
    echo "(case bad $2) $good" >bad.scn
    prints 1 "bad: $1"$'\n1 passed, 1 failed' bad.scn
}

# differs EXPECTATION
differs() {
    fails 'got (expect (trace 5 7) (end 5 ok 7) (probe p 0)), not *' \
        "(run (probe p (seq (sleep 5 0) (log 7)))) (expect $1)"
}

# cannot_run CAUSE TASK
cannot_run() {
    fails "$1" "(mbx m) (run $2) (expect (trace) (end 0 ok 1))"
}

# accepts TEXT, which may have backslash escapes.
accepts() {
    printf %b "$1" >text.scn
    prints 0 '1 passed, 0 failed' text.scn
}

check 'a passing run prints only the total' accepts "$good\n"
check 'the last newline may be missing' accepts "$good ; the end"
check 'lines may end in CRLF' accepts "; a comment\r\n${good// /\\r\\n}\r\n"
check 'a byte-order mark is skipped' accepts "\xEF\xBB\xBF$good\n"

check 'a wrong value in the trace fails' differs '(trace 5 8) (end 5 ok 7) (probe p 0)'
check 'a wrong time in the trace fails' differs '(trace 4 7) (end 5 ok 7) (probe p 0)'
check 'a short trace fails' differs '(trace) (end 5 ok 7) (probe p 0)'
check 'a wrong end time fails' differs '(trace 5 7) (end 6 ok 7) (probe p 0)'
check 'a wrong outcome fails' differs '(trace 5 7) (end 5 error 7) (probe p 0)'
check 'a missing hit fails' differs '(trace 5 7) (end 5 ok 7) (probe p 0 0)'
check 'a probe that is not listed fails' differs '(trace 5 7) (end 5 ok 7)'

check 'a stuck case fails' cannot_run 'stuck: *' '(fetch m)'
check 'a stuck case that ignores a cancel fails' cannot_run 'stuck: *' '(compel (never))'
check 'an endless case fails' cannot_run 'stuck: *' '(drain (ticks 50))'
check 'a division by zero fails' cannot_run 'division by zero' '(log (/ 1 0))'
check "the library's own errors cannot be caught" \
    cannot_run 'weir failed *weir_latest*' '(attempt (drain (ap (fork 1 (latest + (none)) x (do)))))'

check 'an unknown form fails, even if it is not reached' \
    cannot_run 'line 1: expected a task, not (frob ...)' '(if 1 (value 1) (frob))'
check 'a missing operand fails' cannot_run 'line 1: sleep cannot take 1 operands' '(sleep 1)'
check 'half a pair fails' cannot_run 'line 1: timed cannot take 3 *' '(drain (timed 1 2 3))'
check 'an unbound name fails' cannot_run 'line 1: expected an expression, not x' '(log x)'
check 'a name of another sort fails' cannot_run 'line 1: expected a sem, not m' '(acquire m)'
check 'a function of the wrong arity fails' \
    cannot_run 'line 1: expected a function of 1, *' '(join (fn a b a) (value 1))'
check 'a huge integer fails' cannot_run 'line 1: expected an integer *' '(log 99999999999999999999)'
check 'a case with no expectation fails' fails 'line 1: expected (case *' '(run (value 1))'

check 'a missing file fails' rejects_file 'No such file or directory' missing.scn
check 'a directory fails' rejects_file '*Is a directory' .
check 'an unclosed list fails' rejects_text 'line 2: a ( is never closed' '\n(case cut (run'
check 'a stray parenthesis fails' rejects_text 'line 1: a ) closes nothing' ')'
check 'a stray token fails' rejects_text 'line 1: expected (case *, not word' 'word'
check 'a zero byte fails' rejects_text 'line 1: a zero byte*' '(\x00c\x00'
check 'deep nesting fails' rejects_text '*nested too deeply' "$(printf '(%.0s' {1..5000})"

check 'TAP counts each case once, whatever the seeds' \
    prints 1 $'ok 1 - good\nnot ok 2 - missing.scn\n# *\n1..2\n# 1 passed, 1 failed' \
    --tap --seeds 3 good.scn missing.scn
echo '(case bad (run (value 1)) (expect (trace) (end 0 ok 2)))' >bad.scn
check 'a disturbed case is compared too' prints 1 $'bad: got *\n0 passed, 1 failed' --disturb 1 bad.scn
check "a cancel at any step of a cp that changes its inputs shows no glitch" \
    prints 0 $'*\n1 passed, 0 failed' --disturb 1 \
    <(awk '/^\(case/ { wanted = $2 == "signals-g047" } wanted' "$top_srcdir/tests/conformance/signals.scn")
check 'a run with no file is refused' prints 2 'usage: *'
check 'a run with no seed is refused' prints 2 'usage: *' --seeds 0 good.scn
finish
