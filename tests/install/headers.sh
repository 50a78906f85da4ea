#!/usr/bin/env bash
# Each public header compiles alone, as ISO C11 and as C++, and brings in no ck or libuv header.
set -u
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
read -ra cc <<<"${CC:-cc}"
read -ra cxx <<<"${CXX:-c++}"
read -ra jni < <(sed -n 's/^JNI_CFLAGS = *//p' "${top_builddir:?}/Makefile")

# compiles HEADER COMPILER...
compiles() {
    # Twice, to try the include guard.
    printf '#include <%s>\n' "$1" "$1" |
        "${@:2}" -Wall -Wextra -Wundef -Werror -I"$top_srcdir/include" "${jni[@]}" \
            -fsyntax-only -MD -MF "$scratch/included" - &&
        ! grep -E '/(ck_[a-z_]+|uv|xxhash)\.h' "$scratch/included"
}

for path in "$top_srcdir"/include/weir/*.h; do
    header=weir/${path##*/}
    [[ $header != weir/jvm.h || ${#jni[@]} -gt 0 ]] || continue
    check "$header as C11" compiles "$header" "${cc[@]}" -x c -std=c11
    check "$header as C++" compiles "$header" "${cxx[@]}" -x c++ -std=c++11
done
finish
