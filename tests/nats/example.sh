#!/usr/bin/env bash
# The word count on NATS gives what the one on one machine does.
set -u
# shellcheck source=tests/nats/common.sh
. "${top_srcdir:?}/tests/nats/common.sh"

text 2000 >plain
printf '\xef\xbb\xbfmark\r\n\n. 12 nul\0byte\n\xef\xbb\xbfnot-a-mark \xff\xfe\n\n7 no newline' >odd

one_command() {
    "$top_srcdir/doc/examples/wordfreq-nats.sh" "$program" -n $all plain odd >out &&
        matches_one_machine out plain odd
}

# Each line is fed twice, and each result is collected twice.
replays() {
    start_server a && "$program" feed plain && "$program" feed plain || return
    "$program" work &
    local worker=$!
    "$program" -n $all collect >first && "$program" -n $all collect >second &&
        matches_one_machine first plain && cmp first second &&
        test "$(ask a STREAM.INFO.lines-wordfreq messages)" = 2001 &&
        kill -TERM $worker && wait $worker
}

missing_file() {
    ! "$top_srcdir/doc/examples/wordfreq-nats.sh" "$program" absent 2>err && grep absent err
}

check 'one command runs a server and every role' one_command
check 'a second feeder or collector changes nothing, and a worker stops at SIGTERM' replays
check 'a missing file is named' missing_file
finish
