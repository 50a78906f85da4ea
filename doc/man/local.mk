# The man pages are made from the headers. A tarball has them; a checkout needs Doxygen and Python.
EXTRA_DIST += doc/man/Doxyfile doc/man/headers.py doc/man/pages.py doc/man/roff.py doc/man/weir.7.in

# Takes the directory to write man3 and man7 in.
write_pages = python3 -B $(srcdir)/doc/man/pages.py $(VERSION) $(srcdir)/include/weir

# $(call install_pages,DIRECTORY)
install_pages = for section in man3 man7; do \
	    $(MKDIR_P) "$(DESTDIR)$(mandir)/$$section" && \
	    $(INSTALL_DATA) "$1/$$section"/* "$(DESTDIR)$(mandir)/$$section" || exit; \
	done

dist-hook:
	$(AM_V_GEN)$(write_pages) $(distdir)/doc/man

# They are not kept in the build directory, where `sudo make install` would leave them to root.
install-data-local:
	@if test -d $(srcdir)/doc/man/man3; then \
	    $(call install_pages,$(srcdir)/doc/man); \
	elif command -v doxygen >/dev/null && command -v python3 >/dev/null; then \
	    pages=$$(mktemp -d) && trap 'rm -rf "$$pages"' EXIT && $(write_pages) "$$pages" && \
	    $(call install_pages,$$pages); \
	else \
	    echo 'The man pages are not installed: a checkout needs doxygen and python3 for them.'; \
	fi

uninstall-local:
	grep -slZF 'Generated from the headers of weir.' "$(DESTDIR)$(mandir)"/man[37]/weir* \
	    "$(DESTDIR)$(mandir)"/man3/WEIR_* | xargs -0 rm -f
