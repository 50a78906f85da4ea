#!/usr/bin/env bash
# The logsink example, against a log that rotates and a database that is locked.
# shellcheck disable=SC2317 # the cases are called through `check`
set -u -o pipefail

program=${top_builddir:?}/doc/examples/logsink
[[ -x $program ]] || { echo '1..0 # SKIP logsink needs SQLite (libsqlite3-dev)'; exit; }
command -v sqlite3 >/dev/null || { echo '1..0 # SKIP there is no sqlite3 program'; exit; }

# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
# shellcheck source=tests/examples/logs.sh
. "$top_srcdir/tests/examples/logs.sh"

hex='lower(hex(message))' expected="'request ' || number"
client=(sqlite3 -init /dev/null -batch -bail -cmd '.timeout 60000' db) take_lock='BEGIN IMMEDIATE'
tenth=100000
[[ -z ${WEIR_SANITIZER:-} ]] || tenth=10000

run() {
    exec "$program" "$1" db
}

sql() {
    "${client[@]}" "$1"
}

# Each case has a folder, and so a database, of its own.
fresh_database() {
    :
}

is_held_up() {
    : >err
    "$@" && eventually grep -q 'database is locked' err
}

stores_each_line_once() {
    in_own_folder || return
    start && part 1 && reaches $tenth || return
    rotate && part 2 && reaches $((2 * tenth)) || return

    echo 'two rotations while it is behind'
    lock && is_held_up part 3 && rotate && part 4 && rotate && part 5 && unlock || return
    reaches $((5 * tenth)) || return

    echo 'SIGTERM in mid-run, with a batch in hand that it must flush'
    lock && is_held_up part 6 && kill -TERM "$pid" && unlock && wait "$pid" || return
    holds "SELECT number > 5 * $tenth AND number < 6 * $tenth FROM bookmark" || return

    echo 'two rotations while it is stopped'
    rotate && part 7 && rotate && part 8 && start && reaches $((6 * tenth)) || return

    echo 'SIGKILL, wherever it has got to'
    part 9 && crash && start && rotate && part 10 || return
    reaches $((10 * tenth)) && stop && has_exactly $((10 * tenth))
}

# The bookmark is refused after the rows have gone in, so they must come out again.
keeps_rows_and_bookmark_together() {
    in_own_folder || return
    lines 1 10 >log
    start && reaches 10 && stop || return
    sql "CREATE TRIGGER refuse BEFORE INSERT ON bookmark BEGIN SELECT raise(ABORT, 'refused'); END"
    lines 11 20 >>log
    start
    wait "$pid"
    (($? == 1)) && grep 'db: refused' err && has_exactly 10 && sql 'DROP TRIGGER refuse' &&
        start && reaches 20 && stop && has_exactly 20
}

# refuses LOG DATABASE MESSAGE
refuses() {
    in_own_folder && lines 1 100 >text || return
    timeout 60 "$program" "$1" "$2" 2>err
    (($? == 1)) && grep -F "$3" err
}

check "stores each of $((10 * tenth)) lines once across rotations, a lock and restarts" \
    stores_each_line_once
check 'stores rows and their bookmark together or not at all' keeps_rows_and_bookmark_together
check_what_both_do
check 'names a database that cannot be opened' refuses log missing/db 'missing/db: unable to open'
check 'names a file that is not a database' refuses log text 'text: file is not a database'
check 'names a log that is a directory' refuses "$scratch" db "$scratch"
finish
