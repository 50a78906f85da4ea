rsocket_interop = tests/interop/rsocket
rsocket_java = $(rsocket_interop)/Peer.java $(rsocket_interop)/Script.java \
	$(rsocket_interop)/Spring.java

interop_scripts += tests/interop/rsocket/cases.py
interop_needs += tests/interop/rsocket/peer$(EXEEXT) $(rsocket_interop)/peer.jar \
	$(rsocket_interop)/node_modules/.installed
test_programs += tests/interop/rsocket/peer

$(rsocket_interop)/peer.jar: $(rsocket_java) $(peers_classpath)
	$(AM_V_GEN)rm -rf $@.classes && javac -parameters -proc:none -d $@.classes \
	    -cp "$$(cat $(peers_classpath))" $(filter %.java,$^) && jar -cf $@ -C $@.classes .
	@rm -rf $@.classes

# npm installs beside the manifest, so it is given a copy.
$(rsocket_interop)/node_modules/.installed: $(rsocket_interop)/package.json
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { cmp -s $< $(@D)/../package.json || cp -f $< $(@D)/..; } && \
	    cd $(@D)/.. && npm install --no-package-lock --no-audit --no-fund --ignore-scripts \
	    --loglevel=error >/dev/null
	@touch $@

EXTRA_DIST += $(rsocket_java) $(rsocket_interop)/package.json $(rsocket_interop)/peer.cjs \
	$(rsocket_interop)/links.py $(rsocket_interop)/peers.py
CLEANFILES += $(rsocket_interop)/peer.jar
