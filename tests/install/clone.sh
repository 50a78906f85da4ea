#!/usr/bin/env bash
# A clone of what is committed in $top_srcdir builds and installs, with or without Doxygen.
# shellcheck source=tests/install/common.sh
. "${top_srcdir:?}/tests/install/common.sh"

clones() {
    # The checkout may be another user's.
    git clone --depth=1 --upload-pack="git -c 'safe.directory=*' upload-pack" \
        "file://$top_srcdir" source
}

installs_pages() {
    PATH=$full_path in_build install-data && ls "$prefix"/share/man/{man3/weir_run.3,man7/weir.7}
}

full_path=$PATH
hide_programs doxygen

check "git clone" clones
check "autoreconf" autoreconf --install source
# To save time, tarball.sh alone builds the optional libraries.
hide_module libnats
check "configure" configures source --without-jdk
check "make" in_build
check_installation source
check "make install says that it has no man pages" grep "man pages are not installed" said
check "with Doxygen, it installs them" installs_pages
check "make uninstall leaves no file" uninstalls
finish
