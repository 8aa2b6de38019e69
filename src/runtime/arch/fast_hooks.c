#include "runtime/arch/fast_hooks.h"

#include "runtime/stack.h"

#define PUSH(reg) "push %%" #reg "; .cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %%" #reg "; .cfi_adjust_cfa_offset -8\n"
#define SAVE PUSH(rax) PUSH(rdx) PUSH(rsi) PUSH(rdi)
#define RESTORE POP(rdi) POP(rsi) POP(rdx) POP(rax)

/* Leaves the thread in rdx, its location in rdi and the top frame in rsi; else goes to 9. */
#define PASS_GATE                          \
    "mov rt_self@gottpoff(%%rip), %%rdx\n" \
    "mov %%fs:(%%rdx), %%rdx\n"            \
    "mov %c[gate](%%rdx), %%rdi\n"         \
    "test %%rdi, %%rdi\n"                  \
    "jz 9f\n"                              \
    "cmpq $0, %c[busy](%%rdi)\n"           \
    "jne 9f\n"                             \
    "mov %c[top](%%rdi), %%rsi\n"

/* As rt_begin_update. Leaves the time in rax and the time since the last event in rdx; else goes
 * to 8. */
#define BEGIN_UPDATE               \
    "rdtsc\n"                      \
    "mov %%rsp, %c[busy](%%rdi)\n" \
    "cmp %c[top](%%rdi), %%rsi\n"  \
    "jne 8f\n"                     \
    "shl $32, %%rdx\n"             \
    "or %%rax, %%rdx\n"            \
    "mov %%rdx, %%rax\n"           \
    "sub %c[last](%%rdi), %%rdx\n" \
    "js 8f\n"                      \
    "mov %%rax, %c[last](%%rdi)\n"

#define FIELDS                                                                                    \
    [gate] "i"(offsetof(struct rt_thread, gate)), [table] "i"(offsetof(struct rt_thread, table)), \
        [mask] "i"(offsetof(struct rt_thread, table_mask)),                                       \
        [busy] "i"(offsetof(struct store_location, busy)),                                        \
        [top] "i"(offsetof(struct store_location, top)),                                          \
        [limit] "i"(offsetof(struct store_location, limit)),                                      \
        [last] "i"(offsetof(struct store_location, last)),                                        \
        [frame] "i"(sizeof(struct store_frame)), [node] "i"(offsetof(struct store_frame, node)),  \
        [slot] "i"(offsetof(struct store_frame, stack_pointer)),                                  \
        [entered] "i"(offsetof(struct store_frame, entered)),                                     \
        [frame_id] "i"(offsetof(struct store_frame, id)),                                         \
        [scope] "i"(offsetof(struct store_frame, id.scope)),                                      \
        [key] "i"(offsetof(struct store_node, key)),                                              \
        [parent] "i"(offsetof(struct store_node, parent)),                                        \
        [id] "i"(offsetof(struct store_node, id)), [sum] "i"(offsetof(struct store_node, sum)),   \
        [visits] "i"(offsetof(struct store_node, visits)),                                        \
        [min] "i"(offsetof(struct store_node, min)), [max] "i"(offsetof(struct store_node, max)), \
        [spread] "i"(RT_PARENT_SPREAD), [review] "i"(RT_REVIEW_INTERVAL - 1)

// clang-format off
__attribute__((naked, aligned(64))) void arch_fast_function_entry(void)
{
    __asm__(SAVE PUSH(rcx) PUSH(r8) PASS_GATE
            "imul %[spread], %c[scope](%%rsi), %%eax\n"
            "mov 48(%%rsp), %%r8\n"
            "crc32q %%r8, %%rax\n"
            "2: and %c[mask](%%rdx), %%eax\n"
            "mov %c[table](%%rdx), %%rcx\n"
            "mov (%%rcx, %%rax, 8), %%rcx\n"
            "test %%rcx, %%rcx\n"
            "jz 9f\n"
            "cmp %%r8, %c[key](%%rcx)\n"
            "jne 3f\n"
            "mov %c[scope](%%rsi), %%r8d\n"
            "cmp %%r8d, %c[parent](%%rcx)\n"
            "jne 3f\n"
            "lea 56(%%rsp), %%r8\n"
            "cmp %c[slot](%%rsi), %%r8\n"
            "jge 9f\n"
            "cmp %c[limit](%%rdi), %%rsi\n"
            "je 9f\n"
            "mov %c[visits](%%rcx), %%eax\n"
            "inc %%eax\n"
            "test %[review], %%eax\n"
            "jz 9f\n"
            BEGIN_UPDATE
            "mov %%r8, %c[frame] + %c[slot](%%rsi)\n"
            "mov %c[node](%%rsi), %%r8\n"
            "add %%rdx, %c[sum](%%r8)\n"
            "add %[frame], %%rsi\n"
            "mov %%rax, %c[entered](%%rsi)\n"
            "mov %%rcx, %c[node](%%rsi)\n"
            "mov %c[id](%%rcx), %%rax\n"
            "mov %%rax, %c[frame_id](%%rsi)\n"
            "incq %c[visits](%%rcx)\n"
            "mov %%rsi, %c[top](%%rdi)\n"
            "movq $0, %c[busy](%%rdi)\n"
            /* Another thread may have retired the function meanwhile. */
            "mov 48(%%rsp), %%rax\n"
            "cmpb $0xa9, -5(%%rax)\n"
            ".cfi_remember_state\n"
            POP(r8) POP(rcx) RESTORE
            "je hook_function_entered_late\n"
            "ret\n"
            ".cfi_restore_state\n"
            "3: inc %%eax\n"
            "mov 48(%%rsp), %%r8\n"
            "jmp 2b\n"
            "8: movq $0, %c[busy](%%rdi)\n"
            "9:" POP(r8) POP(rcx) RESTORE
            "jmp hook_function_entry" : : FIELDS);
}

__attribute__((naked, aligned(64))) void arch_fast_function_return(void)
{
    __asm__(SAVE PUSH(rcx) PASS_GATE
            "lea 48(%%rsp), %%rax\n"
            "cmp %%rax, %c[slot](%%rsi)\n"
            "jne 9f\n"
            "mov %c[node](%%rsi), %%rcx\n"
            BEGIN_UPDATE
            "add %%rdx, %c[sum](%%rcx)\n"
            "sub %c[entered](%%rsi), %%rax\n"
            "cmp %c[min](%%rcx), %%rax\n"
            "jl 3f\n"
            "1: cmp %c[max](%%rcx), %%rax\n"
            "jg 4f\n"
            "2: sub %[frame], %%rsi\n"
            "mov %%rsi, %c[top](%%rdi)\n"
            "movq $0, %c[busy](%%rdi)\n"
            ".cfi_remember_state\n"
            POP(rcx) RESTORE
            "ret\n"
            ".cfi_restore_state\n"
            "3: mov %%rax, %c[min](%%rcx)\n"
            "jmp 1b\n"
            "4: mov %%rax, %c[max](%%rcx)\n"
            "jmp 2b\n"
            "8: movq $0, %c[busy](%%rdi)\n"
            "9:" POP(rcx) RESTORE
            "jmp hook_function_return" : : FIELDS);
}
// clang-format on
