/*
 * weir__switch(void **save, void *to): push the registers that a call preserves, store the stack
 * pointer in *save, and pop the same from the stack `to`. context.h builds a fiber's first frame,
 * which leads to weir__fiber_entry: that calls the fiber's function, and then pops from the stack
 * that this returns. Floating-point modes belong to the thread and are not switched.
 *
 * This object carries no shadow-stack or branch-target note, which keeps the loader from turning
 * those on for a process that uses it.
 */
#define FUNCTION(name) .globl name; .hidden name; .type name, %function; .p2align 4; name:

#if defined(__x86_64__) && !defined(WEIR_UCONTEXT)

#define SAVE(reg) push reg; .cfi_adjust_cfa_offset 8; .cfi_rel_offset reg, 0
#define LOAD(reg) pop reg; .cfi_adjust_cfa_offset -8; .cfi_restore reg

        .text
FUNCTION(weir__switch)
        .cfi_startproc
        SAVE(%rbp); SAVE(%rbx); SAVE(%r12); SAVE(%r13); SAVE(%r14); SAVE(%r15)
        mov %rsp, (%rdi)
        mov %rsi, %rsp
        LOAD(%r15); LOAD(%r14); LOAD(%r13); LOAD(%r12); LOAD(%rbx); LOAD(%rbp)
        /* A `ret` to another stack's caller would always be mispredicted. */
        pop %rax
        .cfi_adjust_cfa_offset -8
        .cfi_register %rip, %rax
        jmp *%rax
        .cfi_endproc
        .size weir__switch, . - weir__switch

FUNCTION(weir__fiber_entry)
        .cfi_startproc
        .cfi_undefined %rip /* backtraces end here */
        call *%rbx
        mov %rax, %rsp
        pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
        ret
        .cfi_endproc
        .size weir__fiber_entry, . - weir__fiber_entry

FUNCTION(weir__return_by_jump)
        .cfi_startproc
        mov %edi, %eax
        pop %rcx
        .cfi_adjust_cfa_offset -8
        .cfi_register %rip, %rcx
        jmp *%rcx
        .cfi_endproc
        .size weir__return_by_jump, . - weir__return_by_jump

#elif defined(__aarch64__) && !defined(WEIR_UCONTEXT)

#define EACH_PAIR(op) \
        op x19, x20, [sp, 16];  op x21, x22, [sp, 32];  op x23, x24, [sp, 48]; \
        op x25, x26, [sp, 64];  op x27, x28, [sp, 80];  op d8, d9, [sp, 96];   \
        op d10, d11, [sp, 112]; op d12, d13, [sp, 128]; op d14, d15, [sp, 144]

        .text
FUNCTION(weir__switch)
        .cfi_startproc
        stp x29, x30, [sp, -160]!
        .cfi_def_cfa_offset 160
        .cfi_offset x29, -160
        .cfi_offset x30, -152
        EACH_PAIR(stp)
        mov x2, sp
        str x2, [x0]
        mov sp, x1
        EACH_PAIR(ldp)
        ldp x29, x30, [sp], 160
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc
        .size weir__switch, . - weir__switch

FUNCTION(weir__fiber_entry)
        .cfi_startproc
        .cfi_undefined x30 /* backtraces end here */
        blr x19
        mov sp, x0
        EACH_PAIR(ldp)
        ldp x29, x30, [sp], 160
        ret
        .cfi_endproc
        .size weir__fiber_entry, . - weir__fiber_entry

#endif

        .section .note.GNU-stack, "", %progbits
