#!/usr/bin/env bash
# A clone of what is committed in $top_srcdir builds and installs, without Doxygen.
# shellcheck source=tests/install/common.sh
. "${top_srcdir:?}/tests/install/common.sh"

clones() {
    # The checkout may be another user's.
    git clone --depth=1 --upload-pack="git -c 'safe.directory=*' upload-pack" \
        "file://$top_srcdir" source
}

hide_programs 'doxygen*'

check "git clone" clones
check "autoreconf" autoreconf --install source
# To save time, tarball.sh alone builds the optional libraries, and compiles each source twice:
# -shared has libtool put the same objects in both libraries.
hide_module libnats
check "configure" configures source --without-jdk
check "make" in_build CPPFLAGS=-shared
check_installation source
check "make uninstall leaves no file" uninstalls
finish
