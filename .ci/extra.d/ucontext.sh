#!/usr/bin/env bash
# The fiber switch of machines that have none in assembly.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

configure_in ucontext --with-ucontext --disable-static CFLAGS=-O1
make_in ucontext check-portable

imports=$(nm --dynamic --undefined-only "$work/ucontext/lib/.libs/libweir.so")
[[ $imports == *swapcontext* ]] || {
    echo "The library does not call swapcontext."
    exit 1
}
