suites += tests/net/write tests/net/socket tests/net/serve tests/net/embed tests/net/examples
support_sources += tests/net/wire.c tests/net/wire.h
tests_net_embed_LDADD = $(LDADD) $(UV_LIBS)
