/* Names Stave's library when Kokkos asks the environment for its tool. No setting of the variables
 * would suit every Kokkos: from 3.7 it warns of the old one and aborts if the two differ, before
 * that it knows only the old one, and one that cannot load tools warns of both. */
#include "adapters/kokkos/variables.h"

#include "adapters/kokkos/direct.h"
#include "adapters/kokkos/symbols.h"
#include "base/proc.h"
#include "base/syscall.h"
#include "base/text.h"
#include "runtime/next.h"
#include "runtime/process.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The constants around a string literal, which tell what its library can do. */
struct constants {
    const char *literal, *start, *end;
    struct dl_phdr_info object;
};

static int find_segment(struct dl_phdr_info *object, size_t size, void *argument)
{
    enum { REACH = 32 << 20 }; /* device code in the same segment may take gigabytes */
    (void)size;
    struct constants *constants = argument;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)constants->literal - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
            continue;
        constants->start = constants->literal - MIN(offset, REACH);
        constants->end = constants->literal + MIN(segment->p_filesz - offset, REACH);
        constants->object = *object;
        return 1;
    }
    return 0;
}

static bool mentions(const struct constants *constants, const char *text)
{
    return memmem(constants->start, (size_t)(constants->end - constants->start), text,
                  strlen(text));
}

static bool command_names_tool(void)
{
    enum { LONGEST = 2 << 20 };
    static const char option[] = "--kokkos-tools-lib";
    char *words = sys_pages(LONGEST);
    if (!words)
        return true;
    size_t size = proc_read((int)SYS(getpid, 0), "cmdline", words, LONGEST);
    bool names = memmem(words, size, option, sizeof option - 1);
    SYS(munmap, words, LONGEST);
    return names;
}

static char *module_path(void)
{
    static char path[PATH_MAX];
    Dl_info runtime;
    if (!dladdr(path, &runtime))
        return NULL;
    uint64_t mask = rt_lock();
    if (!*path) {
        struct text text = text_in(path, sizeof path);
        text_add(&text, runtime.dli_fname);
        text.length = (size_t)(text_base_name(path) - path);
        text_add(&text, "libstave-kokkos.so");
    }
    rt_unlock(mask);
    return SYS(faccessat, AT_FDCWD, path, R_OK) ? NULL : path;
}

static bool has_callbacks(const struct constants *asker)
{
    bool (*is_loaded)(void) =
        (bool (*)(void))kokkos_function(&asker->object, "_ZN6Kokkos5Tools20profileLibraryLoadedEv");
    return is_loaded && is_loaded();
}

#define OBSTACLE(cause, advice) "kokkos_tool " cause ", so Kokkos's kernels are not recorded" advice
#define FOR_BOTH "; to have both, name it only in " KOKKOS_VARIABLE

static const char *find_obstacle(const struct constants *asker, bool is_old, const char *value)
{
    /* Its help has this option since 3.4. The callbacks' names may have been compiled into code. */
    if (!mentions(asker, "--kokkos-tools-args=STR"))
        return OBSTACLE("Kokkos before 3.4 would fence around every kernel for a tool", "");
    if (command_names_tool())
        return OBSTACLE("the command line names a Kokkos tool", FOR_BOTH);
    if (has_callbacks(asker))
        return OBSTACLE("the program has set its own callbacks", "");
    /* The program may name it too, and then any other answer makes Kokkos throw. */
    if (is_old && value && !text_after(text_base_name(value), "libstave-kokkos"))
        return OBSTACLE(KOKKOS_OLD_VARIABLE " names a tool", FOR_BOTH);
    return NULL;
}

/* Whether to answer with Stave's library. */
static bool step_in(const struct constants *asker, const char *value)
{
    bool is_old = !mentions(asker, KOKKOS_VARIABLE);
    const char *obstacle = find_obstacle(asker, is_old, value), *path = module_path();
    if (obstacle)
        rt_process_add_fact("problem", obstacle);
    if (obstacle || !path)
        return false;
    if (!is_old || value || text_variable(environ, KOKKOS_VARIABLE))
        return true;
    if (!kokkos_set_callbacks(&asker->object, path))
        rt_process_add_fact("problem",
                            OBSTACLE("this Kokkos is older than 3.7 and lacks its symbols",
                                     "; to have them, set " KOKKOS_VARIABLE "=libstave-kokkos.so"));
    return false;
}

COLD static char *answer(const char *name, char *value)
{
    static const void *last_asker;
    static bool names_stave;
    struct constants asker = {name};
    /* A tool that loads the next one in the list asks too, and must get the user's. */
    if (!dl_iterate_phdr(find_segment, &asker) ||
        !mentions(&asker, "Unable to load KokkosP library") || !rt_process_attach())
        return value;
    if (!value && !strcmp(name, KOKKOS_OLD_VARIABLE) && mentions(&asker, KOKKOS_VARIABLE))
        return NULL;
    /* At a later question, the callbacks that are set may be Stave's. */
    if (last_asker != asker.object.dlpi_phdr)
        names_stave = step_in(&asker, value);
    last_asker = asker.object.dlpi_phdr;
    return names_stave ? module_path() : value;
}

EXPORT char *getenv(const char *name)
{
    /* Another library's IFUNC resolver may ask before the loader has relocated this one. The C
     * library has no environment by then either. */
    static const void *const volatile own_address = (const void *)&own_address;
    if (UNLIKELY(own_address != &own_address))
        return NULL;
    if (LIKELY(*name != 'K') ||
        (strcmp(name, KOKKOS_VARIABLE) != 0 && strcmp(name, KOKKOS_OLD_VARIABLE) != 0))
        return RT_NEXT(getenv)(name);
    return answer(name, RT_NEXT(getenv)(name));
}
