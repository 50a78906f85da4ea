#!/usr/bin/env bash
# grep, timed as a whole command. ../README.md gives the protocol.
set -eu
export LC_ALL=C

for ((run = 0; run < ${REPS:-5}; run++)); do
    began=${EPOCHREALTIME/./}
    count=$(grep -cF stream "$TEXT")
    microseconds=$((${EPOCHREALTIME/./} - began))
    printf 'lines grep %.3f %s\n' "$((microseconds / 3))e-3" "$count" # of 3 million lines
done
