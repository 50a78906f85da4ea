#!/usr/bin/env bash
# The bridge with RxJava, Reactor and the JDK's Flow, with peers that misbehave, and what it leaves behind.
# shellcheck source=tests/interop/jvm/common.sh
. "${top_srcdir:?}/tests/interop/jvm/common.sh"
checked_java Tap LibraryTest BridgeTest LifetimeTest
