# examples += doc/examples/NAME builds NAME.c with the library.
# EXTRA_DIST += doc/PAGE.md puts a page in the tarball.
examples += doc/examples/wordfreq
