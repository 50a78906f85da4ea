#!/usr/bin/env bash
# Against other implementations of Reactive Streams and RSocket, on the build in build/.
# shellcheck source=.ci/common.sh
. "$(dirname "$0")/../common.sh"

need default-jdk-headless libreactive-streams-java maven python3
# Debian's npm conflicts with a Node.js that has its own.
command -v npm >/dev/null || need nodejs npm
./bootstrap prepare
# An earlier stage may have configured before there was a JDK.
grep -q '^JDK = .' build/Makefile || (cd build && ./config.status --recheck >/dev/null)
make_in .. check-interop
