#include "base/cpu.h"

#include "base/text.h"

#if defined(__x86_64__)

#include <cpuid.h>

bool cpu_counter_is_steady(void)
{
    enum { POWER_LEAF = 0x7, INVARIANT_COUNTER = 1 << 8 };
    unsigned a, b, c, d;
    if (!__get_cpuid(0x80000000U + POWER_LEAF, &a, &b, &c, &d) || !(d & INVARIANT_COUNTER))
        return false;
    /* Linux takes the counter off this list when it finds that the cores disagree. */
    char sources[256];
    text_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                   sizeof sources);
    for (const char *at = sources; *at; at++)
        if (text_after(at, "tsc ") && (at == sources || at[-1] == ' '))
            return true;
    return false;
}

uint32_t cpu_signature(void)
{
    enum { STEPPING = 0xf };
    unsigned version = 0, b, c, d;
    __get_cpuid(1, &version, &b, &c, &d);
    return version & ~STEPPING;
}

bool cpu_is_virtual(void)
{
    unsigned a, b, features = 0, d;
    __get_cpuid(1, &a, &b, &features, &d);
    return features >> 31;
}

#elif defined(__aarch64__)

/* The architecture demands one counter for all cores, at one rate. */
bool cpu_counter_is_steady(void)
{
    return true;
}

uint32_t cpu_signature(void)
{
    enum { VARIANT_AND_REVISION = 0xf0000f };
    char text[32];
    text_read_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", text, sizeof text);
    const char *digits = text_after(text, "0x");
    return digits ? (uint32_t)text_take_number(&digits, 16) & ~VARIANT_AND_REVISION : 0;
}

bool cpu_is_virtual(void)
{
    return false;
}

#endif
