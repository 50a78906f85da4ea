# `make check-interop` tests against other implementations, which it fetches. ONLY selects as it
# does for `make check`.

# Executable scripts that print TAP, as tap_scripts are.
interop_scripts =
# What must be built before they run.
interop_needs =

# The class path of the JVM peers in pom.xml, on one line.
peers_classpath = tests/interop/peers.classpath
$(peers_classpath): tests/interop/pom.xml
	$(AM_V_GEN)$(MKDIR_P) $(@D) && mvn --batch-mode --quiet --file $< \
	    dependency:build-classpath -Dmdep.outputFile='$(abs_builddir)/$@' >$@.log 2>&1 || \
	    { cat $@.log; exit 1; }
	@touch $@

include tests/interop/rsocket/local.mk

include tests/interop/jvm/local.mk

EXTRA_DIST += tests/interop/pom.xml $(interop_scripts)
CLEANFILES += $(peers_classpath) $(peers_classpath).log

.PHONY: check-interop
check-interop: all
	@$(MAKE) $(AM_MAKEFLAGS) $(peers_classpath) $(interop_needs)
	@TEST_LOGS=test-logs/interop $(run_tests) --scripts $(call select,$(interop_scripts))
