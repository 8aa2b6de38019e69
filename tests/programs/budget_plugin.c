/* A library whose inner function is called NAME. Copies with names of one length have one layout.
 */
__attribute__((noinline)) long NAME(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value + 1;
}

long plugin_run(long calls)
{
    long value = 0;
    while (calls--)
        value = NAME(value);
    return value;
}
