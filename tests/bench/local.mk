test_programs += tests/bench/weir-bench
tests_bench_weir_bench_SOURCES = tests/bench/bench.h tests/bench/flows.c tests/bench/operators.c \
	tests/bench/signals.c \
	tests/bench/tasks.c tests/bench/text.c tests/bench/threads.c tests/bench/weir-bench.c
