#!/usr/bin/env bash
# The word count on NATS at full size, while processes are killed, on the build in build/.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need nats-server
./bootstrap prepare
make_in .. check-nats
