tap_scripts += tests/examples/catalog.sh tests/examples/listings.sh tests/examples/wordfreq.sh
test_programs += tests/examples/measure

tap_scripts += tests/examples/logsink.sh tests/examples/pgload.sh
EXTRA_DIST += tests/examples/logs.sh
