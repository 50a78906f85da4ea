AC_PREREQ([2.69])
AC_INIT([weir], [0.1.0])
AC_CONFIG_SRCDIR([lib/weir.map])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_MACRO_DIRS([.aux])
AC_CONFIG_HEADERS([config.h:.aux/config.h.in])

# Linux only, so the makefiles may rely on GNU make.
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-define nostdinc tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([weir runs on Linux only])])

AC_PROG_CC
AM_PROG_AS
LT_INIT

# Only a test compiles C++; AC_PROG_CXX would make libtool demand it of everyone.
AC_ARG_VAR([CXX], [C++ compiler, for the test of the public headers])
AC_CHECK_TOOLS([CXX], [g++ clang++ c++], [c++])

# Options

AC_ARG_ENABLE([tests],
    [AS_HELP_STRING([--enable-tests], [require Criterion @<:@default: use it if found@:>@])],
    [], [enable_tests=auto])
AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror],
        [make warnings errors in the library, examples and benchmarks])])
AC_ARG_WITH([ucontext],
    [AS_HELP_STRING([--with-ucontext], [switch fibers with swapcontext instead of assembly])])
AC_ARG_WITH([sanitizer],
    [AS_HELP_STRING([--with-sanitizer=KIND], [build with address (and undefined) or thread])],
    [], [with_sanitizer=no])

AS_IF([test "$with_ucontext" = yes],
    [AC_DEFINE([WEIR_UCONTEXT], [1], [Define to switch fibers with swapcontext.])])

# Without -fno-sanitize-recover, undefined behaviour is reported and the test still passes.
AS_CASE([$with_sanitizer],
    [address], [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
    [thread], [SANITIZER_CFLAGS="-fsanitize=thread"],
    [no], [with_sanitizer=],
    [AC_MSG_ERROR([--with-sanitizer takes address or thread])])
AS_IF([test -n "$with_sanitizer"], [SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])
AC_SUBST([SANITIZER], [$with_sanitizer])

# Dependencies

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is needed (Debian: pkg-config)])])
PKG_PROG_PKG_CONFIG

dnl WEIR_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE)
AC_DEFUN([WEIR_REQUIRE],
    [PKG_CHECK_MODULES([$1], [$2], [],
        [AC_MSG_ERROR([pkg-config cannot find $2: install $3 (its name on Debian and Ubuntu)])])])

WEIR_REQUIRE([CK], [ck], [libck-dev])
WEIR_REQUIRE([UV], [libuv], [libuv1-dev])
WEIR_REQUIRE([XXHASH], [libxxhash], [libxxhash-dev])

# ck.pc defines its architecture's macro, which is the compiler's job and wrong in a cross build.
CK_CFLAGS=$(echo " $CK_CFLAGS" | sed 's/ -D__[[a-z0-9_]]*__//g')

# For static linking. Debian's libuv.pc names an archive that it does not ship.
PKG_CHECK_EXISTS([libuv-static], [static_uv=libuv-static], [static_uv=libuv])
AC_SUBST([PRIVATE_LIBS], [$($PKG_CONFIG --static --libs ck $static_uv 2>/dev/null)])
: "${PRIVATE_LIBS:=$CK_LIBS $UV_LIBS}"

have_criterion=no
AS_CASE([$enable_tests],
    [yes], [WEIR_REQUIRE([CRITERION], [criterion], [libcriterion-dev])
            have_criterion=yes],
    [auto], [PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [:])])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

# Each is for one example, which is left out if it is missing. The library uses neither.
PKG_CHECK_MODULES([SQLITE], [sqlite3], [have_sqlite=yes], [have_sqlite=no])
PKG_CHECK_MODULES([PQ], [libpq], [have_pq=yes], [have_pq=no])
AM_CONDITIONAL([HAVE_SQLITE], [test "$have_sqlite" = yes])
AM_CONDITIONAL([HAVE_PQ], [test "$have_pq" = yes])

# libweir-nats is left out without it.
PKG_CHECK_MODULES([NATS], [libnats >= 3.4.1], [have_nats=yes], [have_nats=no])
AM_CONDITIONAL([HAVE_NATS], [test "$have_nats" = yes])

AC_CHECK_FUNC([posix_spawn_file_actions_addclosefrom_np], [],
    [AC_MSG_ERROR([weir needs glibc 2.34 or later])])
AC_CHECK_HEADERS([valgrind/valgrind.h])

# The bridge to the JVM

AC_ARG_WITH([jdk],
    [AS_HELP_STRING([--with-jdk@<:@=DIR@:>@],
        [require libweir-jvm, built with this JDK @<:@default: JAVA_HOME or javac's, if found@:>@])],
    [], [with_jdk=auto])
AC_ARG_WITH([reactive-streams],
    [AS_HELP_STRING([--with-reactive-streams=JAR],
        [reactive-streams 1.0.3 or later @<:@/usr/share/java/reactive-streams.jar@:>@])],
    [AS_CASE([$withval:$with_jdk], [no:*], [with_jdk=no], [*:auto], [with_jdk=yes])],
    [with_reactive_streams=/usr/share/java/reactive-streams.jar])

# The JVM that is here can load neither another machine's code nor a sanitizer's.
AS_IF([test "$with_jdk" = auto && test "$cross_compiling$with_sanitizer$enable_shared" != noyes],
    [with_jdk=no])
AS_CASE([$with_jdk],
    [no], [JDK=],
    [yes | auto], [JDK=${JAVA_HOME:-$(readlink -f "$(command -v javac)" | sed 's|/bin/javac$||')}],
    [JDK=$with_jdk])
AC_MSG_CHECKING([for JDK 11 or later and reactive-streams.jar])
AS_IF([test -n "$JDK" && test -f "$JDK/include/jni.h" && test -f "$with_reactive_streams" &&
       "$JDK/bin/javac" --release 11 --version >&AS_MESSAGE_LOG_FD 2>&1],
    [have_jvm=yes JNI_CFLAGS="-I$JDK/include -I$JDK/include/linux"],
    [have_jvm=no JNI_CFLAGS= JDK=])
AC_MSG_RESULT([$have_jvm])
AS_IF([test "$have_jvm" = no && test "$with_jdk" != auto && test "$with_jdk" != no],
    [AC_MSG_ERROR([libweir-jvm needs JDK 11 or later and $with_reactive_streams: install \
default-jdk-headless and libreactive-streams-java (their names on Debian and Ubuntu)])])
AM_CONDITIONAL([HAVE_JVM], [test "$have_jvm" = yes])
AC_SUBST([JDK])
AC_SUBST([JNI_CFLAGS])
AC_SUBST([REACTIVE_STREAMS_JAR], [$(realpath -sm "$with_reactive_streams")])

# Compiler flags

dnl WEIR_ADD_FLAGS(VARIABLE, FLAGS): append those that the compiler accepts.
AC_DEFUN([WEIR_ADD_FLAGS], [
    for flag in m4_normalize([$2]); do
        AC_MSG_CHECKING([whether $CC accepts $flag])
        saved_CFLAGS=$CFLAGS
        CFLAGS="-Werror $flag"
        AC_COMPILE_IFELSE([AC_LANG_SOURCE([extern int unused;])],
            [$1="[$]$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
        CFLAGS=$saved_CFLAGS
    done
    AC_SUBST([$1])])

STRICT_WARNINGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wconversion"
STRICT_WARNINGS="$STRICT_WARNINGS -Wundef -Wvla -Wformat=2 -Wpointer-arith -Wwrite-strings"
WEIR_ADD_FLAGS([STRICT_WARNINGS],
    [-Wold-style-definition -Wimplicit-fallthrough -Wduplicated-cond -Wlogical-op])
AS_IF([test "$enable_werror" = yes], [STRICT_WARNINGS="$STRICT_WARNINGS -Werror"])

# Without probes, a large frame can step over a fiber's guard page.
WEIR_ADD_FLAGS([STACK_CFLAGS], [-fstack-clash-protection])
WEIR_ADD_FLAGS([CALL_CFLAGS], [-fno-semantic-interposition -fno-plt])

# gcc clears a structure of 100 bytes with `rep stos`, which takes longer than starting a task.
WEIR_ADD_FLAGS([CALL_CFLAGS], [-mstringop-strategy=libcall])

# The fiber switch keeps no shadow stack. This goes last, to override a distribution's flags.
WEIR_ADD_FLAGS([CCASFLAGS], [-fcf-protection=none])

AC_CONFIG_FILES([Makefile lib/weir.pc flows/nats/weir-nats.pc rs/jvm/weir-jvm.pc])
AC_OUTPUT
