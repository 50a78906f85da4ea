/* Included first by `make coverage`: the conformance kit's children end by killing themselves. */
#ifndef __ASSEMBLER__
#include <signal.h>
#include <unistd.h>

void dump_counters(void) __asm__("__gcov_dump");
#define kill(pid, signal) ((pid) == getpid() ? dump_counters() : (void)0, kill(pid, signal))
#endif
