#include "adapters/watch/module/subject.h"

#include "base/programs.h"
#include "base/syscall.h"
#include "base/text.h"
#include "runtime/loader.h"
#include "store/watch.h"

#include <limits.h>
#include <link.h>

/* Not by dl_iterate_phdr, which would wake a sanitizer. */
bool watch_has_symbol(const char *name)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_ld && rt_object_symbol(object->l_ld, object->l_addr, name))
            return true;
    return false;
}

static bool came_with_the_system(void)
{
    static const char *const places[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib"};
    char path[PATH_MAX] = "";
    SYS(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (text_after(path, places[i]))
            return true;
    return false;
}

bool watch_is_subject(const char *name, char *const *environment)
{
    if (program_role(name) != PROGRAM_OTHER)
        return false;
    const char *subject = text_variable(environment, STORE_ENV_SUBJECT);
    const char *rest = subject ? text_after(text_base_name(name), subject) : NULL;
    return (rest && !*rest) || !came_with_the_system() || watch_has_symbol("PMPI_Init");
}
