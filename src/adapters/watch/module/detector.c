#include "adapters/watch/module/detector.h"

#include "base/text.h"
#include "runtime/arch/arch.h"
#include "runtime/loader.h"
#include "store/watch.h"

#include <string.h>
#include <unistd.h>

enum { HELGRIND_SIGNAL = ('H' << 24 | 'G' << 16) + 289, HELGRIND_WAIT };

static void (*signal_at)(const void *), (*wait_at)(const void *);

static void signal_helgrind(const void *address)
{
    arch_ask_valgrind((uint64_t[6]){HELGRIND_SIGNAL, (uintptr_t)address});
}

static void wait_helgrind(const void *address)
{
    arch_ask_valgrind((uint64_t[6]){HELGRIND_WAIT, (uintptr_t)address});
}

bool detector_find(void)
{
    const char *engine = text_variable(environ, STORE_ENV_ENGINE);
    signal_at = (__typeof__(signal_at))rt_find_symbol("__tsan_release", RT_FROM_START).address;
    wait_at = (__typeof__(wait_at))rt_find_symbol("__tsan_acquire", RT_FROM_START).address;
    if (!wait_at && engine && !strcmp(engine, "helgrind")) {
        signal_at = signal_helgrind;
        wait_at = wait_helgrind;
    }
    return wait_at;
}

bool detector_is_helgrind(void)
{
    return wait_at == wait_helgrind;
}

void detector_signal(const void *address)
{
    if (signal_at)
        signal_at(address);
}

void detector_wait(const void *address)
{
    if (wait_at)
        wait_at(address);
}
