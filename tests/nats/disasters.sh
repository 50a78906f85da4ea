#!/usr/bin/env bash
# Three workers give exactly the one-machine result, whoever dies. 
set -u
# shellcheck source=tests/nats/common.sh
. "${top_srcdir:?}/tests/nats/common.sh"

lines=1000000
workers=()

# start_workers OPTION...: the first is at work, and so holds messages, before the others start.
start_workers() {
    for _ in 1 2 3; do
        "$program" -a 2 "$@" work &
        workers+=($!)
        soon has a counts-wordfreq 2000 || return
    done
}

# In KiB.
peak_memory() {
    awk '/^VmHWM/ { print $2 }' "/proc/$1/status"
}

# kill_midway SERVER LINES PID: SIGKILL, while there is work left.
kill_midway() {
    kill -KILL "$3" && soon has "$1" counts-wordfreq 1 && ! has "$1" counts-wordfreq "$2"
}

# finishes SERVER LINES COLLECTOR: with the right result, from lines of which some came twice.
finishes() {
    wait "$3" && matches_one_machine out input &&
        (($(ask "$1" CONSUMER.INFO.lines-wordfreq.work consumer_seq) > $2 + 1))
}

# To hold the backlog would take hundreds of MiB.
memory_is_flat() {
    local early late
    read -r early late <memory && echo "$early KiB after a tenth, $late KiB at the end" &&
        ((late < 32768 && late < early + 8192))
}

start_cluster() {
    local name free routes
    read -ra free < <(python3 -c 'import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
print(*(s.getsockname()[1] for s in sockets))')
    routes=$(printf 'nats://127.0.0.1:%s,' "${free[@]}")
    for name in a b c; do
        start_server $name --cluster_name test --cluster "nats://127.0.0.1:${free[0]}" \
            --routes "${routes%,}" || return
        free=("${free[@]:1}")
    done
}

a_worker_and_the_leader_die() {
    local leader witness early late
    text $lines >input && start_cluster && "$program" -r 3 feed input || return
    start_workers -r 3 || return
    "$program" -r 3 -a 2 -n $all collect >out &
    local collector=$!
    soon has a counts-wordfreq $((lines / 10)) && early=$(peak_memory "${workers[1]}") &&
        kill_midway a $lines "${workers[0]}" && soon has a counts-wordfreq $((lines / 4)) &&
        leader=$(ask a STREAM.INFO.lines-wordfreq leader) || return
    witness=$([[ $leader == a ]] && echo b || echo a)
    ! has a counts-wordfreq $lines && kill -KILL "${pids[$leader]}" &&
        finishes "$witness" $lines $collector &&
        test "$(ask "$witness" STREAM.INFO.lines-wordfreq leader)" != "$leader" &&
        late=$(peak_memory "${workers[1]}") && echo "$early $late" >memory &&
        kill -TERM "${workers[@]:1}" && wait "${workers[1]}" && wait "${workers[2]}"
}

check "1,000,000 messages give the one-machine result, though a worker and the stream's leader are killed" \
    a_worker_and_the_leader_die
check "a worker's memory is flat under that backlog" memory_is_flat
sed 's/^/# /' .output
finish
