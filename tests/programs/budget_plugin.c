/* A library whose inner function is called NAME. Copies with names of one length have one layout.
 */
#ifndef STEPS
#define STEPS 1
#endif

__attribute__((noinline)) long NAME(long value)
{
    for (int i = 0; i < STEPS; i++)
        __asm__ volatile("imul $1, %0" : "+r"(value));
    return value + 1;
}

long plugin_run(long calls)
{
    long value = 0;
    while (calls--)
        value = NAME(value);
    return value;
}
