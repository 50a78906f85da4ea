#!/usr/bin/env bash
# usage: coverage.sh SOURCES BUILD
#
# Reports which lines of the libraries the tests in BUILD have run, and fails below 95%. Each line is
# shown in BUILD/report/index.html.
set -euo pipefail

sources=$(realpath "$1")
cd "$2"
mkdir -p report
status=0
gcovr --root "$sources" --filter "$sources/(lib|rs|flows)/" --sort-percentage \
    --txt report/files.txt --html-details report/index.html --fail-under-line 95 lib rs flows ||
    status=$?

echo "The least covered files:"
awk '/^TOTAL/ { exit } NF == 1 && /\.[ch]$/ { name = $1 } NF > 1 && /\.[ch] / { name = $1 }
     match($0, /[0-9]+ +[0-9]+ +[0-9]+%/) { printf "  %-32s %s\n", name, substr($0, RSTART, RLENGTH) }' \
    report/files.txt | tail -n 15 | tac
awk '/^TOTAL/ { printf "%d of %d lines: %.1f%%\n", $3, $2, 100 * $3 / $2 }' report/files.txt
exit "$status"
