#!/usr/bin/env bash
# The pgload example, against a PostgreSQL of its own that listens only on a private socket.
# shellcheck disable=SC2317 # the cases are called through `check`
set -u -o pipefail

skip_all() {
    echo "1..0 # SKIP $1"
    exit
}

program=${top_builddir:?}/doc/examples/pgload
[[ -x $program ]] || skip_all 'pgload needs libpq (libpq-dev)'

# Debian keeps the server's programs off the PATH.
initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
bin=$(dirname "$(readlink -m "$initdb")")
[[ -x $bin/initdb && -x $bin/psql ]] || skip_all 'there is no PostgreSQL server (postgresql)'

as_owner=()
if ((EUID == 0)); then
    id postgres &>/dev/null || skip_all 'PostgreSQL does not run as root, and has no user'
    as_owner=(setpriv --reuid=postgres --regid=postgres --clear-groups)
fi

# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
# shellcheck source=tests/examples/logs.sh
. "$top_srcdir/tests/examples/logs.sh"

hex="encode(message, 'hex')" expected="convert_to('request ' || number, 'UTF8')"
client=("$bin/psql" -XAtq -v ON_ERROR_STOP=1) take_lock='BEGIN; LOCK entries IN SHARE MODE'
tenth=10000
[[ -z ${WEIR_SANITIZER:-} ]] || tenth=4000

# Nothing from the environment may lead to another server. The folder is not in $TMPDIR, which may
# be closed to the server's user, or too long a path for a socket.
unset "${!PG@}"
home=$(mktemp -d /tmp/pgload.XXXXXX) || exit
export PGHOST=$home PGUSER=tester PGDATABASE=postgres
password=open-sesame
trap 'stop_server; rm -rf "$home" "$scratch"' EXIT

# The server is a child that is told when this script dies, even by SIGKILL. No standby ever comes,
# so a commit that asks for one stays unanswered.
start_server() {
    ((EUID != 0)) || chown postgres "$home" || return
    cd "$home" || return
    "${as_owner[@]}" "$bin/initdb" -D data -U tester -A trust -E UTF8 --no-locale --no-sync || return
    printf 'local all %s\n' 'tester trust' 'loader scram-sha-256' >data/pg_hba.conf
    "${as_owner[@]}" setpriv --pdeathsig QUIT "$bin/postgres" -D data -k "$home" -h '' -F \
        -c shared_buffers=32MB -c autovacuum=off -c jit=off \
        -c synchronous_standby_names=absent -c synchronous_commit=off &
    server=$!
    pid=$server eventually holds true && sql "CREATE ROLE loader LOGIN PASSWORD '$password'"
}

stop_server() {
    [[ -z ${server:-} ]] || { kill -QUIT "$server" && wait "$server"; }
}

run() {
    exec "$program" "$1" "host=$home dbname=postgres user=loader password=$password"
}

sql() {
    "${client[@]}" -c "$1"
}

backends="FROM pg_stat_activity WHERE usename = 'loader'"

kill_backends() {
    local killed backend
    killed=$(sql "SELECT pid, pg_terminate_backend(pid) $backends" | cut -d'|' -f1) || return
    for backend in $killed; do
        while kill -0 "$backend" 2>/dev/null; do
            sleep 0.01
        done
    done
}

fresh_database() {
    kill_backends && sql 'SET client_min_messages = warning; DROP SCHEMA public CASCADE;
        CREATE SCHEMA public AUTHORIZATION loader; ALTER ROLE loader RESET ALL'
}

# waiting COUNT EVENT
waiting() {
    eventually holds "SELECT count(*) = $1 $backends AND wait_event = '$2'"
}

# Stopped at a known place, and then again wherever they have got to.
survives_the_loss_of_its_backends() {
    local n
    in_own_folder && fresh_database || return
    start && part 1 && reaches $tenth || return
    for n in 2 4 6; do
        lock && part $n && waiting 4 relation && kill_backends && waiting 4 relation || return
        rotate && part $((n + 1)) && unlock && kill_backends && reaches $(((n + 1) * tenth)) || return
    done
    part 8 && stop && rotate && part 9 && start && reaches $((9 * tenth)) || return
    kill_backends && lock && part 10 && waiting 4 relation && unlock || return
    reaches $((10 * tenth)) && is "SELECT count(*) $backends" 4 && stop &&
        has_exactly $((10 * tenth)) && grep -q 'trying again' err && ! grep -F "$password" err
}

doubles_nothing_after_an_unanswered_commit() {
    in_own_folder && fresh_database || return
    lines 1 1 >log
    start && reaches 1 && sql 'ALTER ROLE loader SET synchronous_commit = on' && kill_backends &&
        lines 2 5000 >>log && waiting 4 SyncRep || return

    # While pgload is stopped, the rows can only be those of the commits that it never heard of.
    kill -STOP "$pid" && sql 'ALTER ROLE loader RESET ALL' && kill_backends &&
        holds 'SELECT count(*) > 1 FROM entries' && kill -CONT "$pid" || return
    reaches 5000 && stop && has_exactly 5000
}

never_resumes_past_an_uncommitted_batch() {
    in_own_folder && fresh_database || return
    lines 1 1 >log
    start && reaches 1 || return
    sql "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(600); RETURN new; END';
         CREATE TRIGGER stall BEFORE INSERT ON entries
             FOR EACH ROW WHEN (new.number = 1200) EXECUTE FUNCTION stall()" || return
    lines 2 5000 >>log
    waiting 1 PgSleep && eventually holds 'SELECT max(number) > 1200 FROM entries' && reaches 2 &&
        crash && kill_backends && holds 'SELECT number < 1200 FROM bookmark' || return
    sql 'DROP TRIGGER stall ON entries' && start && reaches 5000 && stop && has_exactly 5000
}

flushes_on_sigterm() {
    in_own_folder && fresh_database || return
    lines 1 1 >log
    start && reaches 1 && lock && lines 2 5000 >>log && waiting 4 relation || return
    kill -TERM "$pid" && unlock && wait "$pid" && holds 'SELECT number > 4 FROM bookmark' &&
        has_exactly "$(sql 'SELECT number FROM bookmark')"
}

# As after a crash before the first bookmark: the numbers start again, with other lines.
takes_no_new_line_for_a_repeat() {
    in_own_folder && fresh_database || return
    lines 1 10 >log
    start && reaches 10 && stop && sql 'DELETE FROM bookmark' && rotate && lines 11 20 >log &&
        start && reaches 10 && stop && is 'SELECT count(*), count(DISTINCT message) FROM entries' '20|20'
}

gives_up_on_a_refused_row() {
    in_own_folder && fresh_database || return
    lines 1 1 >log
    start && reaches 1 && sql 'ALTER TABLE entries ADD CONSTRAINT few CHECK (number < 2)' || return
    lines 2 2 >>log
    wait "$pid"
    (($? == 1)) && grep '"few"' err && ! grep 'trying again' err && is 'SELECT number FROM bookmark' 1
}

# refuses CONNINFO MESSAGE: and does not repeat the secret.
refuses() {
    in_own_folder || return
    timeout 60 "$program" log "$1" 2>err
    (($? == 1)) && grep -F "$2" err && ! grep hunter2 err
}

start_server >"$scratch/server.log" 2>&1 || {
    cat "$scratch/server.log" >&2
    echo 'Bail out! PostgreSQL did not start'
    exit 1
}

check 'loses and doubles no row as its backends are killed, and returns to four' \
    survives_the_loss_of_its_backends
check 'doubles nothing after a commit that is not answered' \
    doubles_nothing_after_an_unanswered_commit
check 'never resumes past an uncommitted batch' never_resumes_past_an_uncommitted_batch
check 'takes no new line for a repeat' takes_no_new_line_for_a_repeat
check 'flushes on SIGTERM' flushes_on_sigterm
check 'gives up at once on a row that is refused' gives_up_on_a_refused_row
check_what_both_do
check 'keeps a wrong password to itself' refuses 'user=loader password=hunter2' 'refused'
check 'keeps a mistyped CONNINFO to itself' refuses 'password=a hunter2' 'not valid'
check 'keeps a mistyped URI to itself' refuses 'postgresql://loader:hunter2%@/postgres' 'not valid'
check 'says that no server answers' refuses "host=$scratch password=hunter2" 'does not answer'
finish
