#!/usr/bin/env bash
# On small inputs, every case of the survey gives what its plain loop does.
exec "${top_builddir:?}/tests/bench/survey/survey" --check
