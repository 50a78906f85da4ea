#!/usr/bin/env bash
# Includes point one way, from flows to rs to lib, and the libraries on top use only public headers.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"

# keeps_to FOLDER ALLOWED: what FOLDER includes of this project lies in the folders that ALLOWED matches.
keeps_to() {
    local include='[[:space:]]*#[[:space:]]*include[[:space:]]*'
    grep -rnE --include='*.[chS]' "^$include" "$1" >"$scratch/includes" &&
        ! grep -E ":$include(\"|<(\.\.|lib|rs|flows|tests|doc)/|<.*\.\./)" "$scratch/includes" |
            grep -vE ":${include}[\"<]($2)/[a-z0-9_/]+\.h[\">]"
}

# catches FOLDER ALLOWED HEADER
catches() {
    mkdir -p "$scratch/planted/$1" && cd "$scratch/planted" &&
        echo '#include <weir/base.h>' >"$1/file.c" && keeps_to "$1" "$2" &&
        echo "#include $3" >>"$1/file.c" && ! keeps_to "$1" "$2"
}

# rule FOLDER ALLOWED FORBIDDEN
rule() {
    check "$1 includes only from ${2//|/, }" keeps_to "$top_srcdir/$1" "$2"
    check "an include of $3 in $1 would be caught" catches "$@"
}

rule include 'weir' '"lib/desc.h"'
rule lib 'weir|lib' '"rs/flow.h"'
rule rs 'weir|lib|rs' '"lib/../flows/ap/ap.h"'
rule flows 'weir|lib|rs|flows' '"tests/support/support.h"'
rule rs/jvm 'weir|rs/jvm' '<rs/flow.h>'
rule flows/nats 'weir|flows/nats' '"lib/desc.h"'
finish
