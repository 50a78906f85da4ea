# shellcheck shell=bash
# shellcheck disable=SC2317 # the cases are called through `check`
# What the tests of logsink and pgload share. Each defines:
#
#   run LOG         exec $program
#   sql QUERY       print rows, with `|` between the columns
#   fresh_database  drop what an earlier case has stored
#   $client         a command that runs the SQL on its input
#   $take_lock      SQL that begins a transaction and holds up inserts
#   $hex, $expected SQL for a row's message in hexadecimal, and for what that message should be
#   $tenth          of the lines of the long case

export LC_ALL=C
stamp=2027-01-02T03:04:05Z

# lines FROM TO
lines() {
    seq "$1" "$2" | sed "s/^/$stamp INFO request /"
}

# part N: append the Nth tenth of the lines.
part() {
    lines $((($1 - 1) * ${tenth:?} + 1)) $(($1 * tenth)) >>log
}

# rotate: log becomes log.1, which becomes log.2, and so on.
rotate() {
    local n
    for ((n = 9; n > 0; n--)); do
        [[ ! -e log.$n ]] || mv "log.$n" "log.$((n + 1))"
    done
    mv log log.1
    : >log
}

# Whatever a case has started is killed when it ends, since `check` runs it in a subshell.
in_own_folder() {
    cd "$(mktemp -d -p "${scratch:?}")" || return
    trap 'kill -KILL $(jobs -p) 2>/dev/null; wait; tail -n 20 err' EXIT
    touch log err
}

start() {
    run log 2>>err &
    pid=$!
}

stop() {
    kill -TERM "$pid" && wait "$pid"
}

crash() {
    kill -KILL "$pid"
    wait "$pid"
    (($? == 128 + 9))
}

# Hold up every insert until `unlock`.
lock() {
    [[ -v holder ]] || coproc holder { exec "${client[@]:?}"; }
    echo "${take_lock:?}; SELECT 'held';" >&"${holder[1]}" && read -r <&"${holder[0]}"
}

unlock() {
    echo 'COMMIT;' >&"${holder[1]}"
}

# eventually COMMAND...: while the program runs. The limit only guards against a hang.
eventually() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        if ((SECONDS > deadline)) || ! kill -0 "$pid"; then
            echo "never: $*"
            return 1
        fi
        sleep 0.05
    done
}

# holds QUERY: it gives true. It fails until the program has made its tables.
holds() {
    [[ $(sql "SELECT CASE WHEN ($1) THEN 'yes' END" 2>/dev/null) == yes ]]
}

reaches() {
    eventually holds "SELECT number >= $1 FROM bookmark"
}

# is QUERY ROWS
is() {
    diff <(sql "$1") - <<<"$2"
}

# has_exactly COUNT: row n is line n, for each n up to COUNT, and there is no other row.
has_exactly() {
    is "SELECT count(*), min(number), max(number), sum(CASE WHEN time = '$stamp' AND level = 'INFO'
            AND message = ${expected:?} THEN 1 END) FROM entries" "$1|1|$1|$1"
}

# stores TEXT ROW...: all may have backslash escapes. A row is TIME|LEVEL|MESSAGE.
stores() {
    local row rows=()
    in_own_folder && fresh_database || return
    printf '%b' "$1" >log
    for row in "${@:2}"; do
        rows+=("${row%|*}|$(printf '%b' "${row##*|}" | od -An -v -tx1 | tr -d ' \n')")
    done
    start && reaches ${#rows[@]} && stop &&
        is "SELECT coalesce(time, '-'), coalesce(level, '-'), ${hex:?} FROM entries ORDER BY number" \
            "$(printf '%s\n' "${rows[@]}")"
}

waits_for_the_end_of_a_line() {
    in_own_folder && fresh_database || return
    { lines 1 1 && printf '%s' "$stamp INFO req"; } >log
    start && reaches 1 && stop || return
    echo 'uest 2' >>log
    start && reaches 2 && stop && has_exactly 2
}

# A number that starts again, or an offset, would take the new lines for ones already stored.
goes_on_after_truncation() {
    in_own_folder && fresh_database || return
    lines 1 100 >log
    start && reaches 100 && lines 101 110 >log && reaches 110 && stop && has_exactly 110
}

misses_no_rotation_before_its_first_line() {
    in_own_folder && fresh_database || return
    start && reaches 0 && crash || return
    lines 1 5 >>log && rotate && lines 6 10 >>log
    start && reaches 10 && stop && has_exactly 10
}

prints_its_usage() {
    "${program:?}" log 2>&1 | grep '^usage: '
    ((PIPESTATUS[0] == 2))
}

check_what_both_do() {
    check 'parses time, level and message' \
        stores "$stamp WARN disk  full \n$stamp INFO \n" "$stamp|WARN|disk  full " "$stamp|INFO|"
    check 'is unchanged by CRLF and a byte-order mark' \
        stores "\xEF\xBB\xBF$stamp INFO a\r\n$stamp INFO b\r\n" "$stamp|INFO|a" "$stamp|INFO|b"
    check 'stores a line that does not parse, whole' \
        stores "  at main.c:3\n\n$stamp\n$stamp low x\n INFO x\n" \
        '-|-|  at main.c:3' '-|-|' "-|-|$stamp" "-|-|$stamp low x" '-|-| INFO x'
    check 'stores quotes, NUL and bytes that are not UTF-8' \
        stores "$stamp INFO it's \"\\\\\"\n$stamp INFO a\0b\xFF\n\0\n" \
        "$stamp|INFO|it's \"\\\\\"" "$stamp|INFO|a\0b\xFF" '-|-|\0'
    check 'waits for the end of a line, across a restart' waits_for_the_end_of_a_line
    check 'goes on after the log is truncated' goes_on_after_truncation
    check 'misses no rotation before its first line' misses_no_rotation_before_its_first_line
    check 'prints its usage' prints_its_usage
}
