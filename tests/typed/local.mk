suites += tests/typed/callbacks
tap_scripts += tests/typed/signatures.sh
