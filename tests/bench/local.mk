# tap_scripts += tests/bench/NAME.sh runs a script; test_programs += builds what it drives.
# tests/local.mk describes the other variables.
