/* Functions in assembly: some that can only just be patched, and some that cannot. With an
 * argument, the program spends its time in instructions that have to move. */
#include <stdio.h>

#define FUNCTION(name, body)                                                      \
    long name(long);                                                              \
    __asm__(".text; .type " #name ", @function; " #name ": .cfi_startproc; " body \
            "; .cfi_endproc; .size " #name ", . - " #name)
#define DEEPER "; .cfi_adjust_cfa_offset 8; "
#define SHALLOWER "; .cfi_adjust_cfa_offset -8; "

FUNCTION(too_short, "ret");
FUNCTION(helper, "lea 1(%rdi), %rax; ret");
FUNCTION(falls_on, "add $1000, %rdi");
FUNCTION(loops_to_entry, "1: sub $7, %rdi; jg 1b; mov %rdi, %rax; ret");
FUNCTION(calls_at_once,
         "push %rbx" DEEPER "call helper; add $1000, %rax; pop %rbx" SHALLOWER "ret");
FUNCTION(returns_after_call,
         "push %rbx" DEEPER "add $1000, %rdi; add $2000, %rdi; call helper; pop %rbx" SHALLOWER
         "ret");
FUNCTION(branches_away, "cmp $1000, %rdi; jl helper; mov $5, %eax; ret");
FUNCTION(shares_a_return, "mov $3, %eax; test $1, %dil; jz 1f; add $1000, %rax; 1: ret");
FUNCTION(has_side_door, "add $1000, %rdi; add $1000, %rdi; .Lside: lea 1000(%rdi), %rax; ret");
FUNCTION(uses_side_door, "add $1000, %rdi; jmp .Lside");
FUNCTION(computes_jump, "lea helper(%rip), %rax; xor %edx, %edx; add %rdx, %rax; jmp *%rax");
FUNCTION(spins, "1: dec %rdi; jnz 1b; mov %rdi, %rax; ret");

__attribute__((noinline)) long spins_caller(void)
{
    return spins(1000000000) + 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    long total = argc > 1 ? spins_caller() : 0;
    for (long i = 0; i < 2000; i++) {
        too_short(i);
        total += falls_on(i) + calls_at_once(i) + returns_after_call(i) + branches_away(i) +
                 shares_a_return(i) + has_side_door(i) + uses_side_door(i) + computes_jump(i);
    }
    printf("%ld\n", total);
}
