#!/usr/bin/env bash
# The man pages of the tarball in $TARBALL, and the check that keeps them complete.
set -u -o pipefail
# shellcheck source=tests/harness/tap.sh
. "${top_srcdir:?}/tests/harness/tap.sh"
cd "$scratch" || exit
tar -xf "${TARBALL:?}" --strip-components=1 || exit
man=doc/man

# By the compiler's list, which owes nothing to Doxygen.
functions_have_pages() {
    local name jni
    read -ra jni < <(sed -n 's/^JNI_CFLAGS = *//p' "${top_builddir:?}/Makefile")
    [[ ${#jni[@]} -gt 0 ]] || rm include/weir/jvm.h
    printf '#include "%s"\n' include/weir/*.h |
        gcc -Iinclude "${jni[@]}" -fsyntax-only -aux-info declared -x c - || return
    grep -F include/weir/ declared | grep -oP '\bweir_\w+(?= \()' >functions || return
    while read -r name; do
        ls "$man/man3/$name.3" >/dev/null || return
    done <functions
}

links_lead_somewhere() {
    ! comm -23 <(grep -ohiP '(?<=\\fB)weir_\w+(?=\\fR\(3\))' "$man"/man?/* | sort -u) \
        <(basename -s .3 "$man"/man3/* | sort) | grep .
}

example_compiles() {
    sed -n '/^\.SH EXAMPLES/,/^\.EE/p' "$man/man7/weir.7" | sed '1,/^\.EX/d; $d; s/\\e/\\/g' >example.c &&
        grep main example.c && gcc -Iinclude -Wall -Wextra -Werror -fsyntax-only example.c
}

# refuses DECLARATION COMPLAINT
refuses() {
    mkdir -p planted
    printf '%s\n' '/** @file */' "$1" >planted/planted.h
    ! python3 -B "$man/pages.py" 0 planted planted 2>complaint && grep -F "$2" complaint
}

check "every public function has a page" functions_have_pages
check "every page that is referred to exists" links_lead_somewhere
check "mandoc has no warning" mandoc -Tlint -Wwarning "$man"/man?/*
check "the example of weir(7) compiles" example_compiles
check "an undocumented function is refused" \
    refuses 'WEIR_API int weir_planted(void);' 'weir_planted is not documented'
check "an undocumented macro is refused" \
    refuses '#define WEIR_PLANTED(x) (x)' 'WEIR_PLANTED is not documented'
check "a parameter that does not exist is refused" \
    refuses '/** Plant. @param absent Gone. */ int weir_planted(int present);' "'absent'"
finish
