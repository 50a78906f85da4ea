#!/usr/bin/env bash
# Install the build in $top_builddir to a prefix, and use it from outside as a user would.
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
cd "$scratch" || exit
read -ra cc <<<"${CC:-cc}"

prefix=$scratch/prefix
library=$prefix/lib/libweir.so
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

in_build() {
    make -C "${top_builddir:?}" prefix="$prefix" "$@"
}

# weir.pc holds the prefix that was configured.
flags() {
    pkg-config --define-variable=prefix="$prefix" "$@" weir
}

# builds_and_runs shared|static
builds_and_runs() {
    local options
    case $1 in
    shared) options="$(flags --cflags --libs) -Wl,-rpath,$prefix/lib" ;;
    static) options="-static $(flags --static --cflags --libs)" ;;
    esac
    read -ra options <<<"$options"
    cp "$top_srcdir"/doc/examples/{wordfreq.c,words.h} . &&
        "${cc[@]}" -o "$1" wordfreq.c "${options[@]}" &&
        [[ $(echo "to be or not to" | "./$1" -n 1) == "2 to" ]]
}

nats_example_builds() {
    local options
    read -ra options <<<"$(flags --cflags --libs weir-nats) -Wl,-rpath,$prefix/lib"
    "${cc[@]}" -o nats "$top_srcdir/doc/examples/wordfreq-nats.c" "${options[@]}" &&
        ! ./nats 2>err && grep usage err
}

# Those of the optional libraries are installed only with them.
installs_every_header() {
    diff -I '^\(jvm\|nats\)\.h$' <(cd "$top_srcdir/include/weir" && ls -- *.h) \
        <(ls "$prefix/include/weir")
}

cflags_suit_users() {
    local cflags
    cflags=$(flags --cflags)
    echo "$cflags"
    [[ $cflags == *-fstack-clash-protection* && " $cflags" != *" -D"* ]]
}

# defines_only PATTERN NM-ARGUMENT...
defines_only() {
    nm --defined-only --extern-only "${@:2}" | awk 'NF == 3 && $2 != "A" { print $3 }' >names &&
        [[ -s names ]] && ! grep -v "$1" names
}

stack_is_not_executable() {
    readelf -lW "$library" | grep 'GNU_STACK.* RW '
}

claims_no_shadow_stack() {
    readelf -n "$library" >notes && ! grep SHSTK notes
}

uninstalls() {
    in_build uninstall && ! find "$prefix" ! -type d | grep .
}

check "make install" in_build install
check "every public header is installed" installs_every_header
check "wordfreq builds by pkg-config and runs, shared" builds_and_runs shared
check "wordfreq builds by pkg-config and runs, static" builds_and_runs static
if [[ -e $prefix/lib/libweir-nats.so ]]; then
    check "wordfreq-nats builds by pkg-config" nats_example_builds
    check "libweir-nats exports only its own names" defines_only '^weir_nats_' -D "$prefix/lib/libweir-nats.so"
else
    skip "libweir-nats" "nats.c is not installed"
fi
check "weir.pc asks for stack probes and defines nothing" cflags_suit_users
check "the shared library exports only public names" defines_only '^weir_[a-z]' -D "$library"
check "the static library defines only weir_ names" defines_only '^weir_' "$prefix/lib/libweir.a"
check "the stack is not executable" stack_is_not_executable
check "the library claims no shadow stack" claims_no_shadow_stack
check "make uninstall leaves no file" uninstalls
finish
