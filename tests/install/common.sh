# shellcheck shell=bash
# What tarball.sh and clone.sh share: build a copy of weir, install it, and use it from outside.
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
cd "$scratch" || exit

prefix=$scratch/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

# without DIRECTORIES REGEX: a list like PATH, with links to all that does not match in place of each.
without() {
    local directory directories copy copies=()
    IFS=: read -ra directories <<<"$1"
    while read -r directory; do
        copy=$(mktemp -dp "$scratch") && copies+=("$copy")
        find "$directory" -mindepth 1 -maxdepth 1 -regextype egrep ! -regex ".*/($2)" -print0 |
            xargs -0r ln -st "$copy"
    done < <(realpath -qe "${directories[@]}" | awk '!seen[$0]++')
    (IFS=: && echo "${copies[*]}")
}

hide_programs() {
    PATH=$(without "$PATH" "$1")
}

hide_module() {
    PKG_CONFIG_LIBDIR=$(without "$(pkg-config --variable=pc_path pkg-config)" "$1\.pc")
    export PKG_CONFIG_LIBDIR
}

# configures SOURCE [OPTION...]. libtool starts faster in sh than in bash.
configures() {
    mkdir build && cd build && CONFIG_SHELL=/bin/sh "../$1/configure" --prefix="$prefix" \
        --disable-dependency-tracking CFLAGS='-O0 -pipe' "${@:2}"
}

# With -shared, libtool compiles each source once, for both the shared and the static library.
in_build() {
    make -s -C "$scratch/build" -j"$(nproc)" CPPFLAGS=-shared "$@"
}

files_in() {
    (cd "$1" && find . ! -type d | sort)
}

is_empty() {
    ! find "$@" ! -type d | grep .
}

stages_in_destdir() {
    in_build install DESTDIR="$scratch/staged" | tee said && [[ ! -e $prefix ]] &&
        ! grep -rlF "$scratch/staged" staged
}

installs() {
    in_build install && diff <(files_in "$prefix") <(files_in "staged$prefix")
}

# Those of the optional libraries are installed only with them.
installs_every_header() {
    diff -I '^\./\(jvm\|nats\)\.h$' <(files_in "$1/include/weir") <(files_in "$prefix/include/weir")
}

# compiles COMPILER SOURCE PKG-CONFIG-ARGUMENT...: to ./program.
compiles() {
    local command flags
    read -ra command <<<"$1"
    read -ra flags <<<"$(pkg-config --cflags --libs "${@:3}")"
    "${command[@]}" -o program "$2" "${flags[@]}" -Wl,-rpath,"$prefix/lib"
}

counts_words() {
    [[ $(echo "to be or not to" | "$1" -n 1) == "2 to" ]]
}

links_shared() {
    compiles "${CC:-cc}" user/wordfreq.c weir && counts_words ./program &&
        ldd program | grep -F "$prefix/lib/libweir.so"
}

links_static() {
    compiles "${CC:-cc} -static" user/wordfreq.c --static weir && counts_words ./program
}

builds_with_cmake() {
    unset PKG_CONFIG_PATH
    cmake -S user -B user/build -DCMAKE_PREFIX_PATH="$prefix" && cmake --build user/build &&
        counts_words user/build/wordfreq
}

serves_cxx() {
    compiles "${CXX:-c++} -std=c++11 -Wall -Wextra -Werror" user/program.cpp weir && ./program
}

# defines_only PATTERN NM-ARGUMENT...
defines_only() {
    nm --defined-only --extern-only "${@:2}" | awk 'NF == 3 && $2 != "A" { print $3 }' >names &&
        [[ -s names ]] && ! grep -v "$1" names
}

uninstalls() {
    in_build uninstall && in_build uninstall DESTDIR="$scratch/staged" && is_empty "$prefix" staged
}

# check_installation SOURCE
check_installation() {
    local archive library
    mkdir user
    cp "$1"/doc/examples/{wordfreq.c,words.h} "$1"/tests/install/{CMakeLists.txt,program.cpp} user

    check "make install with DESTDIR writes only there, and records it nowhere" stages_in_destdir
    check "make install puts the same files under the prefix" installs
    check "every public header is installed" installs_every_header "$1"
    check "wordfreq builds by pkg-config and runs, shared" links_shared
    check "wordfreq builds by pkg-config and runs, static" links_static
    check "wordfreq builds in a CMake project and runs" builds_with_cmake
    check "a C++ program builds and runs" serves_cxx
    for library in "$prefix"/lib/*.so; do
        check "${library##*/} exports only public names" defines_only '^weir_[a-z]' -D "$library"
    done
    for archive in "$prefix"/lib/*.a; do
        check "${archive##*/} defines only weir_ names" defines_only '^weir_' "$archive"
    done
}
