AM_MAKEFLAGS = --no-print-directory

AM_CPPFLAGS = -D_GNU_SOURCE -include $(top_builddir)/config.h \
	-I$(top_srcdir) -I$(top_srcdir)/include \
	$(CK_CFLAGS) $(UV_CFLAGS) $(XXHASH_CFLAGS) $(CRITERION_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(STACK_CFLAGS) $(SANITIZER_CFLAGS) $(warnings)
AM_CCASFLAGS = -Wa,--noexecstack
warnings = $(STRICT_WARNINGS)

# -no-install makes programs real binaries, not wrapper scripts.
AM_LDFLAGS = -no-install
LDADD = $(test_libs) lib/libweir.la -lm

EXTRA_DIST = bootstrap lib/weir.map
CLEANFILES =

lib_LTLIBRARIES = lib/libweir.la
lib_libweir_la_SOURCES = $(lib_sources)
lib_libweir_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden $(CALL_CFLAGS)
lib_libweir_la_LIBADD = $(CK_LIBS) $(UV_LIBS) -lm
lib_libweir_la_LDFLAGS = -version-info 0:0:0 -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(top_srcdir)/lib/weir.map
EXTRA_lib_libweir_la_DEPENDENCIES = lib/weir.map
pkginclude_HEADERS = $(public_headers)

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/weir.pc

noinst_PROGRAMS = $(examples)

lib_sources =
public_headers =
examples =

include lib/sources.mk
include flows/nats/local.mk
include rs/jvm/local.mk
include tests/local.mk
include doc/local.mk
include doc/man/local.mk

# Programs have no suffix to be ignored by, so a build in the checkout itself lists them for git.
ignore_lists = tests/.gitignore doc/.gitignore
DISTCLEANFILES = $(ignore_lists)
all-local: $(ignore_lists)
$(ignore_lists): Makefile
	@$(MKDIR_P) $(@D)
	@printf '/%s\n' .gitignore $(patsubst $(@D)/%,%,$(filter $(@D)/%, \
	    $(noinst_PROGRAMS) $(check_PROGRAMS) $(EXTRA_PROGRAMS))) >$@
