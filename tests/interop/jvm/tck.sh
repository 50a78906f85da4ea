#!/usr/bin/env bash
# The official TCK of Reactive Streams, on weir_publisher, weir_subscribe and weir_processor.
# shellcheck source=tests/interop/jvm/common.sh
. "${top_srcdir:?}/tests/interop/jvm/common.sh"
checked_java Tck
