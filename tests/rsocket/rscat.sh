#!/usr/bin/env bash
# The rscat example, against itself.
# shellcheck disable=SC2317 # the cases are called through `check`
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"

rscat=${top_builddir:?}/doc/examples/rscat
cd "$scratch" || exit

# serve FILE: sets server and address. The rest of what it says comes on descriptor 3.
serve() {
    rm -f said && mkfifo said || return
    timeout 60 "$rscat" -l <"$1" 2>said &
    server=$!
    exec 3<said
    read -r _ _ address <&3 && [[ $address == 127.0.0.1:* ]]
}

carries() {
    serve "$1" && "$rscat" "$address" route | cmp - "$1" && wait "$server"
}

reports_a_reader_that_leaves() {
    serve /dev/zero || return
    "$rscat" "$address" | head -c 1 >/dev/null
    ! wait "$server" && grep rscat: <&3
}

reports_input_that_cannot_be_read() {
    serve . && ! "$rscat" "$address" 2>err && grep 'Is a directory' err && ! wait "$server"
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
    "$rscat" "${@:3}" 2>err </dev/null
    test $? -eq "$1" && grep -F "$2" err
}

head -c 10000000 /dev/urandom >random
check 'carries a file on loopback' carries random
check 'carries no input' carries /dev/null
check 'the server fails if the reader leaves' reports_a_reader_that_leaves
check 'both fail if the input cannot be read' reports_input_that_cannot_be_read
check 'names a server that is not there' refuses 1 unix:missing unix:missing
check 'refuses a bad address' refuses 1 'is not an address' nowhere
check 'shows its usage' refuses 2 usage
finish
