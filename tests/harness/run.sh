#!/usr/bin/env bash
# Run tests from the build directory, and end with the line "N passed, N failed".
#
#   run.sh [--criterion SUITE...] [--programs PROGRAM...] [--scripts SCRIPT...]
#
# Programs and scripts print TAP; scripts are found under $top_srcdir. `make check` gives them
# top_srcdir, top_builddir, CC, CXX and WEIR_SANITIZER (address, thread or empty). Lines that
# begin with "#: " are shown even if the test passes.
#
#   TEST_JOBS     how many run at once (one more than there are cores)
#   TEST_TIMEOUT  seconds allowed to each suite, program or script (300)
#   TEST_WRAPPER  a command to run suites and programs under, such as valgrind or an emulator
#   TEST_LOGS     where output is kept (test-logs)
set -u

limit=${TEST_TIMEOUT:-300}
logs=${TEST_LOGS:-test-logs}
read -ra wrapper <<<"${TEST_WRAPPER:-}"
jobs=${TEST_JOBS:-$(($(nproc) + 1))}
counts=$(mktemp) || exit
trap 'rm -f "$counts"' EXIT

# In the background, so that an interrupt reaches the trap: timeout leaves our process group.
limited() {
    timeout --kill-after=10 "$limit" "$@" </dev/null &
    trap 'kill $!; exit 130' INT TERM
    wait $!
}

# execute KIND TEST TAP LOG
execute() {
    case $1 in
    --criterion) limited "${wrapper[@]}" "./$2" --tap="$3" ;;
    --programs) limited "${wrapper[@]}" "./$2" >"$3" ;;
    --scripts) limited "${top_srcdir:-.}/$2" >"$3" ;;
    esac >"$4" 2>&1
}

# Print "PASSED FAILED SKIPPED PLANNED" for a TAP file; PLANNED is -1 without a plan.
count() {
    awk 'BEGIN { plan = -1 }
         /^1\.\.[0-9]+/ { plan = substr($1, 4) + 0; if (!plan && toupper($0) ~ /# *SKIP/) all = 1 }
         /^ok( |$)/ { if (toupper($0) ~ /# *SKIP/) skip++; else ok++ }
         /^not ok( |$)|^Bail out!/ { bad++ }
         END { print ok + 0, bad + 0, skip + all, plan + all }' "$1"
}

# run KIND TEST
run() {
    local tap=$logs/$2.tap log=$logs/$2.log start=$SECONDS status ok bad skip plan fault=
    : >"$tap"
    execute "$1" "$2" "$tap" "$log"
    status=$?
    read -r ok bad skip plan < <(count "$tap")

    # A leak, for one, shows only in the exit status.
    if ((status == 124)); then
        fault="timed out after $limit s"
    elif ((status != 0)); then
        fault="exit status $status"
    elif ((ok + bad + skip == 0)); then
        fault="reported no test"
    elif ((plan >= 0 && plan != ok + bad + skip)); then
        fault="planned $plan tests, reported $((ok + bad + skip))"
    fi
    [[ -n $fault ]] && ((bad == 0)) && bad=1

    local verdict=PASS
    ((bad > 0)) && verdict=FAIL
    echo "$verdict $2 ($ok ok, $bad not ok, $((SECONDS - start)) s)${fault:+: $fault}"
    grep -aiE '^(ok|1\.\.0).*# *SKIP' "$tap" | sed -E 's/^(ok|1\.\.0)[ 0-9-]*/  SKIP /'
    sed -n 's/^#: /  /p' "$tap"
    if ((bad > 0)); then
        { grep -avE '^(ok( |$)|$)' "$tap"; cat "$log"; } | awk '{ print "  | " $0 }'
    fi
    echo "$ok $bad $skip" >>"$counts"
}

# start KIND TEST: run it beside the others. Its report comes in one piece.
start() {
    while (($(jobs -pr | wc -l) >= jobs)); do
        wait -n
    done
    mkdir -p "$(dirname "$logs/$2")"
    {
        run "$@" >"$logs/$2.report"
        flock "$counts" cat "$logs/$2.report"
    } &
    started=$((started + 1))
}

trap 'kill $(jobs -pr) 2>/dev/null; wait; exit 130' INT TERM
started=0

kind=--programs
for argument; do
    case $argument in
    --criterion | --programs | --scripts) kind=$argument ;;
    *) start "$kind" "$argument" ;;
    esac
done
wait

# One that has left no count was killed.
read -r passed failed skipped < <(awk -v started="$started" \
    '{ ok += $1; bad += $2; skip += $3 } END { print ok + 0, bad + started - NR, skip + 0 }' "$counts")
if ((passed + failed + skipped == 0)); then
    echo "FAIL no test was selected"
    failed=1
fi
((skipped == 0)) || echo "$skipped skipped"
mkdir -p "$logs"
echo "$passed passed, $failed failed" | tee "$logs/total"
((failed == 0))
