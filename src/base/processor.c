#include "base/processor.h"

#include "base/cpu.h"
#include "base/memory.h"

#include <string.h>

#if defined(__x86_64__)

#include <cpuid.h>

char *processor_name(void)
{
    enum { PARTS = 3 };
    unsigned words[4 * PARTS + 1] = {0};
    for (unsigned i = 0, *part = words; i < PARTS; i++, part += 4)
        __get_cpuid(0x80000002 + i, part, part + 1, part + 2, part + 3);
    const char *name = (const char *)words + strspn((const char *)words, " ");
    size_t length = strlen(name);
    while (length && name[length - 1] == ' ')
        length--;
    return format_string("%.*s", (int)length, name);
}

const char *processor_vector_unit(void)
{
    return __builtin_cpu_supports("avx512f")                                 ? "AVX-512"
           : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "AVX2"
           : __builtin_cpu_supports("avx")                                   ? "AVX"
                                                                             : "SSE2";
}

#elif defined(__aarch64__)

/* An Arm processor does not know its own name. */
char *processor_name(void)
{
    uint32_t signature = cpu_signature();
    return signature ? format_string("aarch64 (implementer %#x, part %#x)", signature >> 24,
                                     signature >> 4 & 0xfff)
                     : format_string("aarch64");
}

const char *processor_vector_unit(void)
{
    return ARM_VECTOR_UNIT;
}

#endif

unsigned vector_unit_bits(const char *unit)
{
    static const struct {
        const char *name;
        unsigned bits;
    } units[] = {{"SSE2", 128}, {"AVX", 256}, {"AVX2", 256}, {"AVX-512", 512}};
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (!strcmp(unit, units[i].name))
            return units[i].bits;
    return 0;
}
