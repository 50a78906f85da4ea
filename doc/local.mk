# examples += doc/examples/NAME builds NAME.c with the library.
# EXTRA_DIST += doc/PAGE.md puts a page in the tarball.
examples += doc/examples/connect doc/examples/embed doc/examples/lineserver \
	doc/examples/rscat doc/examples/spreadsheet doc/examples/wordfreq

if HAVE_NATS
examples += doc/examples/wordfreq-nats
endif
doc_examples_wordfreq_nats_LDADD = $(nats_libs)
EXTRA_doc_examples_wordfreq_nats_DEPENDENCIES = flows/nats/libweir-nats.la
EXTRA_DIST += doc/examples/words.h doc/examples/wordfreq-nats.sh

log_sources = doc/examples/logs.c doc/examples/logs.h

if HAVE_SQLITE
examples += doc/examples/logsink
endif
doc_examples_logsink_SOURCES = doc/examples/logsink.c $(log_sources)
doc_examples_logsink_CPPFLAGS = $(AM_CPPFLAGS) $(SQLITE_CFLAGS)
doc_examples_logsink_LDADD = lib/libweir.la $(SQLITE_LIBS)

if HAVE_PQ
examples += doc/examples/pgload
endif
doc_examples_pgload_SOURCES = doc/examples/pgload.c $(log_sources)
doc_examples_pgload_CPPFLAGS = $(AM_CPPFLAGS) $(PQ_CFLAGS)
doc_examples_pgload_LDADD = lib/libweir.la $(PQ_LIBS)

EXTRA_DIST += \
	README.md \
	doc/bridge.md \
	doc/cancellation.md \
	doc/catalog.md \
	doc/conformance.md \
	doc/cookbook.md \
	doc/design.md \
	doc/flows.md \
	doc/backpressure.svg \
	doc/inspect.md \
	doc/io.md \
	doc/jvm.md \
	doc/kit.md \
	doc/limits.md \
	doc/nats.md \
	doc/operators.md \
	doc/ownership.md \
	doc/performance.md \
	doc/performance.svg \
	doc/reliability.md \
	doc/resources.md \
	doc/rsocket.md \
	doc/signals.md \
	doc/tasks.md \
	doc/testing.md \
	doc/tutorial.md \
	doc/typed.md
