/* Floors for fibers: two bare switches of stack an operation. For x86-64 only. */
#include "peer.h"

enum {
    STACKS = 100,
    STACK_WORDS = 520,
    SAVED_REGISTERS = 6,
    WHEEL_SLOTS = 256
};

/* It leaves by a jump, since a return would always be mispredicted. */
void switch_stack(void **from, void *to);
__asm__(".text\n"
        "switch_stack:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "pop %rax; jmp *%rax");

static void *caller, *fiber;
static uint64_t ball;

static void increment_for_ever(void) {
    for (;;) {
        ball++;
        switch_stack(&fiber, caller);
    }
}

static void start_fiber(uint64_t stack, uint64_t first_answer) {
    static OWN_CACHE_LINES void *stacks[STACKS][STACK_WORDS];
    void **entry = &stacks[stack][STACK_WORDS - 2];
    *entry = (void *)increment_for_ever;
    fiber = entry - SAVED_REGISTERS;
    ball = first_answer - 1;
}

static uint64_t resume(void) {
    switch_stack(&caller, fiber);
    return ball;
}

static uint64_t pingpong(void) {
    start_fiber(0, 1);
    for (int i = 0; i < 2 * MILLION; i++)
        resume();
    return ball;
}

static uint64_t spawn(void) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < MILLION; i++) {
        start_fiber(i % STACKS, i);
        sum += resume();
    }
    return sum;
}

/* Also reads the clock, and links a timer into a wheel and out again. */
static uint64_t timeout(void) {
    static struct timer {
        struct timer *volatile next;
        volatile uint64_t due;
    } wheel[WHEEL_SLOTS], timer;
    uint64_t sum = 0;
    start_fiber(0, 0);
    for (int i = 0; i < MILLION; i++) {
        timer.due = now_ns() + 1000 * MILLION;
        struct timer *slot = &wheel[(timer.due >> 20) % WHEEL_SLOTS];
        timer.next = slot->next;
        slot->next = &timer;
        sum += resume();
        slot->next = timer.next;
    }
    return sum;
}

const struct workload workloads[] = {
    {"pingpong", "floor-switch", 2e6, pingpong, NULL},
    {"spawn", "floor-switch", 1e6, spawn, NULL},
    {"timeout", "floor-switch", 1e6, timeout, NULL},
    {0},
};
