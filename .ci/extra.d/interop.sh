#!/usr/bin/env bash
# Against other implementations of Reactive Streams and RSocket, on the build in build/.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need default-jdk-headless libreactive-streams-java maven
./bootstrap prepare
make_in .. check-interop
