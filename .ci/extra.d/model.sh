#!/usr/bin/env bash
# Spin finds no fault in the models of the concurrent parts, and finds each one that is planted.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need spin
./bootstrap prepare
make_in .. check-model
