#include "runtime/arch/fast_hooks.h"

#include "runtime/stack.h"

_Static_assert(RT_REVIEW_INTERVAL % 256 == 0, "the entry hook tests one byte of the visits");

bool arch_any_site_is_off;

#define PUSH(reg) "push %%" #reg "; .cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %%" #reg "; .cfi_adjust_cfa_offset -8\n"
#define SAVE PUSH(rax) PUSH(rdx) PUSH(rsi) PUSH(rdi)
#define RESTORE POP(rdi) POP(rsi) POP(rdx) POP(rax)

#define LOAD_THREAD "mov rt_self@gottpoff(%%rip), %%rdx; mov %%fs:(%%rdx), %%rdx\n"

/* Leaves the thread in rdx, its location in rdi and the top frame in rsi; else goes to 9. */
#define PASS_GATE                  \
    LOAD_THREAD                    \
    "mov %c[gate](%%rdx), %%rdi\n" \
    "test %%rdi, %%rdi\n"          \
    "jz 9f\n"                      \
    "cmpq $0, %c[busy](%%rdi)\n"   \
    "jne 9f\n"                     \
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
        [spread] "i"(RT_PARENT_SPREAD)

// clang-format off
__attribute__((naked, aligned(64))) void arch_fast_function_entry(void)
{
    __asm__(SAVE PUSH(rcx) PASS_GATE
            "imul %[spread], %c[scope](%%rsi), %%eax\n"
            "crc32q 40(%%rsp), %%rax\n"
            "2: and %c[mask](%%rdx), %%eax\n"
            "mov %c[table](%%rdx), %%rcx\n"
            "mov (%%rcx, %%rax, 8), %%rcx\n"
            "test %%rcx, %%rcx\n"
            "jz 9f\n"
            "mov 40(%%rsp), %%rdx\n"
            "cmp %%rdx, %c[key](%%rcx)\n"
            "jne 3f\n"
            "mov %c[scope](%%rsi), %%edx\n"
            "cmp %%edx, %c[parent](%%rcx)\n"
            "jne 3f\n"
            "lea 48(%%rsp), %%rax\n"
            "cmp %c[slot](%%rsi), %%rax\n"
            "jge 9f\n"
            "cmp %c[limit](%%rdi), %%rsi\n"
            "je 9f\n"
            /* Every 256th visit goes to C, which looks whether a review is due. */
            "cmpb $0xff, %c[visits](%%rcx)\n"
            "je 9f\n"
            BEGIN_UPDATE
            "mov %%rax, %c[frame] + %c[entered](%%rsi)\n"
            "mov %c[node](%%rsi), %%rax\n"
            "add %%rdx, %c[sum](%%rax)\n"
            "add %[frame], %%rsi\n"
            "lea 48(%%rsp), %%rax\n"
            "mov %%rax, %c[slot](%%rsi)\n"
            "mov %%rcx, %c[node](%%rsi)\n"
            "mov %c[id](%%rcx), %%rax\n"
            "mov %%rax, %c[frame_id](%%rsi)\n"
            "incq %c[visits](%%rcx)\n"
            "mov %%rsi, %c[top](%%rdi)\n"
            "movq $0, %c[busy](%%rdi)\n"
            "cmpb $0, arch_any_site_is_off(%%rip)\n"
            "jne 4f\n"
            ".cfi_remember_state\n"
            POP(rcx) RESTORE
            "ret\n"
            ".cfi_restore_state\n"
            /* Another thread may have retired the function meanwhile. */
            "4: mov 40(%%rsp), %%rax\n"
            "cmpb $0xa9, -5(%%rax)\n"
            ".cfi_remember_state\n"
            POP(rcx) RESTORE
            "je hook_function_entered_late\n"
            "ret\n"
            ".cfi_restore_state\n"
            "3: inc %%eax\n"
            LOAD_THREAD
            "jmp 2b\n"
            "8: movq $0, %c[busy](%%rdi)\n"
            "9:" POP(rcx) RESTORE
            "jmp hook_function_entry" : : FIELDS);
}

__attribute__((naked, aligned(64))) void arch_fast_function_return(void)
{
    __asm__(SAVE PASS_GATE
            "lea 40(%%rsp), %%rax\n"
            "cmp %%rax, %c[slot](%%rsi)\n"
            "jne 9f\n"
            BEGIN_UPDATE
            "sub %c[entered](%%rsi), %%rax\n"
            "mov %c[node](%%rsi), %%rsi\n"
            "cmp %c[min](%%rsi), %%rax\n"
            "jl 3f\n"
            "1: cmp %c[max](%%rsi), %%rax\n"
            "jg 4f\n"
            "2: add %%rdx, %c[sum](%%rsi)\n"
            "subq %[frame], %c[top](%%rdi)\n"
            "movq $0, %c[busy](%%rdi)\n"
            ".cfi_remember_state\n"
            RESTORE
            "ret\n"
            ".cfi_restore_state\n"
            "3: mov %%rax, %c[min](%%rsi)\n"
            "jmp 1b\n"
            "4: mov %%rax, %c[max](%%rsi)\n"
            "jmp 2b\n"
            "8: movq $0, %c[busy](%%rdi)\n"
            "9:" RESTORE
            "jmp hook_function_return" : : FIELDS);
}
// clang-format on
