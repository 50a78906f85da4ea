# shellcheck shell=bash
# Running Java on the bridge as it is built in $top_builddir.

jdk=$(sed -n 's/^JDK = *//p' "${top_builddir:?}/Makefile")
if [[ -z $jdk ]]; then
    echo "Bail out! libweir-jvm is not built: configure --with-jdk says why"
    exit 1
fi
peers=$(<"$top_builddir/tests/interop/peers.classpath")

# run_java [OPTION...] CLASS [ARGUMENT...], with the tests' classes.
run_java() {
    local tests=$top_builddir/tests/interop/jvm
    LD_LIBRARY_PATH=$tests:$top_builddir/rs/jvm/.libs:$top_builddir/lib/.libs \
        "$jdk/bin/java" -XX:+IgnoreUnrecognizedVMOptions --enable-native-access=ALL-UNNAMED \
        -XX:+UseSerialGC -cp "$tests/tests.jar:$top_builddir/rs/jvm/weir.jar:$peers" "$@"
}

# without_warnings COMMAND...: fails if that does, or if it prints a complaint of -Xcheck:jni.
without_warnings() {
    local copy status=0
    copy=$(mktemp) || return
    (set -o pipefail && "$@" 2>&1 | tee "$copy") || status=1
    if grep -qiE '^(warning|fatal error)' "$copy"; then
        echo "The JVM complained."
        status=1
    fi
    rm -f "$copy"
    return "$status"
}

checked_java() {
    without_warnings run_java -Xcheck:jni -XX:TieredStopAtLevel=1 "$@"
}
