tap_scripts += tests/examples/listings.sh tests/examples/wordfreq.sh
tap_programs += tests/examples/steady
test_programs += tests/examples/measure
