# shellcheck shell=bash
# TAP for test scripts: source this, call check or skip for each case, and end with finish.
# $scratch is a directory that is removed on exit.

tap_count=0 tap_failures=0
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT

# check NAME COMMAND...: the case passes if the command does; otherwise its output is shown.
check() {
    local name=$1
    shift
    tap_count=$((tap_count + 1))
    if ("$@") >"$scratch/.output" 2>&1; then
        echo "ok $tap_count - $name"
    else
        echo "not ok $tap_count - $name"
        awk '{ print "# " $0 }' "$scratch/.output"
        tap_failures=$((tap_failures + 1))
    fi
}

# skip NAME REASON
skip() {
    tap_count=$((tap_count + 1))
    echo "ok $tap_count - $1 # SKIP $2"
}

finish() {
    echo "1..$tap_count"
    ((tap_failures == 0))
}
