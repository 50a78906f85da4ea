tap_scripts += tests/examples/wordfreq.sh
tap_programs += tests/examples/steady
test_programs += tests/examples/measure
