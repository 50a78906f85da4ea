# shellcheck shell=bash
# For scripts that run the word count on servers of their own. Sourcing this moves to $scratch.
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
PATH=$PATH:/usr/sbin
wordfreq=${top_builddir:?}/doc/examples/wordfreq
program=$top_builddir/doc/examples/wordfreq-nats
all=999999999
# TSan would wait a second for nats.c's threads.
export TSAN_OPTIONS=${TSAN_OPTIONS:-atexit_sleep_ms=0}
cd "$scratch" || exit

if [[ ! -x $program ]]; then
    echo '1..0 # SKIP nats.c is not installed'
    exit
elif ! command -v nats-server >/dev/null; then
    echo '1..0 # SKIP nats-server is not installed'
    exit
fi

# text LINES: no two neighbours are alike, so a line that is lost or counted twice shows.
text() {
    awk -v lines="$1" 'BEGIN {
        for (i = 0; i < lines; i++)
            print "w" i % 50021, "the", "x" i * 7 % 1009, i % 3 ? "the" : "\tand  so"
    }'
}

# matches_one_machine OUTPUT FILE...
matches_one_machine() {
    test -s "$1" && "$wordfreq" -n $all "${@:2}" | cmp - "$1"
}

# At the end of a case, which is a subshell.
kill_jobs() {
    local pid
    for pid in $(jobs -p); do
        kill -KILL "$pid"
    done 2>/dev/null
    wait 2>/dev/null
}

# soon COMMAND...: wait until it succeeds.
soon() {
    local end=$((SECONDS + 200))
    until "$@"; do
        ((SECONDS < end)) || { echo "never: $*"; return 1; }
        sleep 0.05
    done
}

# start_server NAME [OPTION...]: sets ${pids[NAME]} and ${ports[NAME]}, and adds it to $NATS_URL.
declare -A pids ports
export NATS_URL=
start_server() {
    local store
    store=$(mktemp -d -p .) || return
    trap kill_jobs EXIT
    nats-server --jetstream --name "$1" --addr 127.0.0.1 --port -1 --store_dir "$store" \
        --ports_file_dir "$store" --log "$store/log" "${@:2}" &
    pids[$1]=$!
    soon grep -qs '}' "$store/nats-server_$!.ports" || return
    ports[$1]=$(grep -oP 'nats://[0-9.]+:\K[0-9]+' "$store/nats-server_${pids[$1]}.ports" | head -n 1)
    NATS_URL+=${NATS_URL:+,}nats://127.0.0.1:${ports[$1]}
}

# ask SERVER REQUEST FIELD: the first value of FIELD in JetStream's answer.
ask() (
    exec 3<>"/dev/tcp/127.0.0.1/${ports[$1]}" || exit
    # shellcheck disable=SC2016 # the dollar is NATS's
    printf 'CONNECT {"verbose":false}\r\nSUB answer%s 1\r\nPUB $JS.API.%s answer%s 0\r\n\r\n' \
        $BASHPID "$2" $BASHPID >&3
    local line
    while read -r -t 1 line <&3; do
        [[ $line == '{'* ]] || continue
        [[ $line =~ \"$3\":\"?([a-z0-9]+) ]] && echo "${BASH_REMATCH[1]}"
        exit
    done
    exit 1
)

# has SERVER STREAM COUNT: it stores at least so many.
has() {
    local count
    count=$(ask "$1" "STREAM.INFO.$2" messages) && ((count >= $3))
}
