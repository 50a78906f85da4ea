# examples += doc/examples/NAME builds NAME.c with the library.
# EXTRA_DIST += doc/PAGE.md puts a page in the tarball.
examples += doc/examples/spreadsheet doc/examples/wordfreq

EXTRA_DIST += \
	README.md \
	doc/cancellation.md \
	doc/conformance.md \
	doc/design.md \
	doc/flows.md \
	doc/limits.md \
	doc/operators.md \
	doc/ownership.md \
	doc/signals.md \
	doc/tasks.md \
	doc/testing.md
