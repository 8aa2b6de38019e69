/* What the runtime needs to know about x86-64. */
#pragma once

#include "base/compiler.h"

/* For a function that code calls without knowing it, and whose callees use general registers only.
 */
#define ARCH_PRESERVES_REGISTERS __attribute__((no_caller_saved_registers))

/* The address of the current function's return address. It names the call on the stack. */
#define ARCH_RETURN_SLOT() ((int64_t)__builtin_dwarf_cfa() - 8)

/* In any thread but the first, glibc keeps this at the top of the thread's stack. */
static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* One instruction, on every processor since SSE 4.2. */
ALWAYS_INLINE uint32_t arch_hash(uint32_t seed, uint64_t word)
{
    uint64_t hash = seed;
    __asm__("crc32q %1, %0" : "+r"(hash) : "rm"(word));
    return (uint32_t)hash;
}

/* Calls ordinary code from a probe: aligns the stack, and keeps the vector and x87 registers. */
void arch_call_out(void (*function)(void *), void *argument);

/* Whether the bytes before this address in code could be a call instruction. */
bool arch_follows_call(uintptr_t address);

/* The return slot of the calls made by the function that filled this jmp_buf. */
int64_t arch_jump_target(const void *jump_buffer);
