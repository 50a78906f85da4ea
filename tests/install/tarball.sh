#!/usr/bin/env bash
# The tarball in $TARBALL builds and installs with none of a maintainer's tools.
# shellcheck source=tests/install/common.sh
. "${top_srcdir:?}/tests/install/common.sh"

library=$prefix/lib/libweir.so

unpacks() {
    mkdir source && tar -xf "${TARBALL:?}" -C source --strip-components=1 && touch unpacked
}

tools_are_hidden() {
    ! command -v autoconf automake aclocal libtoolize doxygen python3 &&
        ! pkg-config --exists criterion && pkg-config --exists ck
}

installs_pages() {
    diff -r {source/doc,"$prefix"/share}/man/man3 && diff -r {source/doc,"$prefix"/share}/man/man7
}

nats_example_builds() {
    compiles "${CC:-cc}" source/doc/examples/wordfreq-nats.c weir-nats &&
        ! ./program 2>err && grep usage err
}

cflags_suit_users() {
    local cflags
    cflags=$(pkg-config --cflags weir)
    echo "$cflags"
    [[ $cflags == *-fstack-clash-protection* && " $cflags" != *" -D"* ]]
}

stack_is_not_executable() {
    readelf -lW "$library" | grep 'GNU_STACK.* RW '
}

claims_no_shadow_stack() {
    readelf -n "$library" >notes && ! grep SHSTK notes
}

distcleans() {
    in_build distclean && is_empty build && is_empty source -newer unpacked
}

hide_programs '(auto|aclocal|libtool|doxygen|python).*|m4'
hide_module criterion

check "autotools, Doxygen, Python and Criterion are hidden" tools_are_hidden
check "the tarball unpacks" unpacks
check "configure" configures source
check "make" in_build
check_installation source
check "the man pages are installed" installs_pages
if [[ -e $prefix/lib/libweir-nats.so ]]; then
    check "wordfreq-nats builds by pkg-config" nats_example_builds
else
    skip "wordfreq-nats" "libnats is not installed"
fi
check "weir.pc asks for stack probes and defines nothing" cflags_suit_users
check "the stack is not executable" stack_is_not_executable
check "the library claims no shadow stack" claims_no_shadow_stack
check "make uninstall leaves no file" uninstalls
check "make distclean leaves no file, and the sources were not written to" distcleans
finish
