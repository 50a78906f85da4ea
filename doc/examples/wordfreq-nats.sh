#!/usr/bin/env bash
# usage: wordfreq-nats.sh PROGRAM [-n N] FILE...
#
# Counts the words of the files with a server, a feeder, three workers and a collector, all on this
# machine. PROGRAM is the built wordfreq-nats.
set -euo pipefail
PATH=$PATH:/usr/sbin

program=${1:?usage: wordfreq-nats.sh PROGRAM [-n N] FILE...}
shift
top=10
while getopts n: option; do
    [[ $option == n ]] || exit 2
    top=$OPTARG
done
shift $((OPTIND - 1))

store=$(mktemp -d)
clients=()
stop() {
    ((${#clients[@]} == 0)) || { kill "${clients[@]}" 2>/dev/null; wait "${clients[@]}"; } || true
    kill "$server" 2>/dev/null || true
    wait
    rm -rf "$store"
}
nats-server --jetstream --addr 127.0.0.1 --port -1 --store_dir "$store" --ports_file_dir "$store" \
    --log "$store/log" &
server=$!
trap stop EXIT

until NATS_URL=$(grep -ohs 'nats://[0-9.:]*' "$store"/*.ports); do
    kill -0 "$server"
    sleep 0.05
done
export NATS_URL

for _ in 1 2 3; do
    "$program" work &
    clients+=($!)
done
"$program" feed "$@"

# Whichever ends first: the collector, or a worker that has failed.
"$program" -n "$top" collect &
clients+=($!)
wait -n
