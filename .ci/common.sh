# shellcheck shell=bash
# Helpers for the stages in .ci/run and the scripts in .ci/extra.d. Sourcing this moves to the
# top of the checkout.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
work=$root/build/ci
jobs=$(nproc)

# need PACKAGE...: install those that are missing.
need() {
    ./bootstrap need "$@"
}

# configure_in NAME [OPTION...]: set up $work/NAME, unless it already has these options.
configure_in() (
    ./bootstrap prepare
    local directory=$work/$1
    shift
    if [[ -f $directory/options && $(<"$directory/options") == "$root $*" ]]; then
        make -C "$directory" Makefile config.h >/dev/null
        exit
    fi
    rm -rf "$directory"
    mkdir -p "$directory"
    cd "$directory"
    ../../../configure --quiet "$@"
    echo "$root $*" >options
)

# make_in NAME [ARGUMENT...]. `make_in NAME check` runs the tests, and they join the total.
make_in() {
    make -s --no-print-directory -C "$work/$1" -j"$jobs" V=0 "${@:2}" 2>&1 |
        sed -uE '/^  (CC|CCLD|CPPAS|AR) /d'
}

# run_tests_in NAME [ARGUMENT...]: run tests that `make check` does not; see tests/harness/run.sh.
run_tests_in() (
    cd "$work/$1"
    top_srcdir=$root top_builddir=$PWD "$root/tests/harness/run.sh" "${@:2}"
)

# files PATTERN...: the matching files that git does not ignore, committed or not.
files() {
    local file
    git -c safe.directory="$root" ls-files --cached --others --exclude-standard -- "$@" |
        while read -r file; do
            [[ ! -f $file ]] || echo "$file"
        done
}
