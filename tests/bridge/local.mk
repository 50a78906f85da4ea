suites += tests/bridge/bridge
tests_bridge_bridge_SOURCES = tests/bridge/peers.c tests/bridge/peers.h tests/bridge/processor.c \
	tests/bridge/publisher.c tests/bridge/subscribe.c
