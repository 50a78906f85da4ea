#!/usr/bin/env bash
# The runner must not let a broken test pass.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
cd "$scratch" || exit

# gives STATUS TOTAL BODY: the runner's verdict on a shell script.
gives() {
    printf '#!/bin/sh\n%s\n' "$3" >case
    chmod +x case
    TEST_WRAPPER='' TEST_LOGS=logs "$top_srcdir/tests/harness/run.sh" case >output
    local status=$?
    cat output
    [[ $status == "$1" && $(tail -n 1 output) == "$2" ]]
}

check "a skip is not a pass" gives 0 "1 passed, 0 failed" 'echo ok; echo "ok 2 # SKIP why"'
check "a whole script may skip" gives 0 "0 passed, 0 failed" 'echo "1..0 # SKIP why"'
check "not ok fails" gives 1 "1 passed, 2 failed" 'echo ok; echo not ok; echo not ok 3'
check "a non-zero exit fails" gives 1 "1 passed, 1 failed" 'echo ok; exit 3'
check "death by a signal fails" gives 1 "1 passed, 1 failed" 'echo ok; kill -KILL $$'
check "silence fails" gives 1 "0 passed, 1 failed" 'true'
check "stopping short of the plan fails" gives 1 "1 passed, 1 failed" 'echo 1..2; echo ok'
TEST_TIMEOUT=0.1 check "a hang fails" gives 1 "0 passed, 1 failed" 'sleep 60; echo ok'
finish
