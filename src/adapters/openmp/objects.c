#include "adapters/openmp/objects.h"

#include "base/cpu.h"
#include "base/syscall.h"
#include "base/text.h"

#include <string.h>

enum { MOST_OBJECTS = 1 << 16 };

struct visit {
    void (*use)(struct objects objects, void *argument);
    void *argument;
    struct objects objects;
};

static int add_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct objects *objects = argument;
    struct object object = {.start = UINTPTR_MAX, .bias = info->dlpi_addr, .path = info->dlpi_name};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        uintptr_t start = object.bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) {
            object.dynamic = (const Elf64_Dyn *)start;
        } else if (segment->p_type == PT_LOAD) {
            object.start = MIN(object.start, start);
            object.end = MAX(object.end, start + segment->p_memsz);
        }
    }
    if (object.dynamic)
        *objects->end++ = object;
    return objects->end - objects->first == MOST_OBJECTS;
}

/* The loader's lock is recursive. */
static int visit_locked(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)info, (void)size;
    struct visit *visit = argument;
    dl_iterate_phdr(add_object, &visit->objects);
    visit->use(visit->objects, visit->argument);
    return 1;
}

void objects_with_all(void (*use)(struct objects objects, void *argument), void *argument)
{
    struct object *memory = sys_pages(MOST_OBJECTS * sizeof *memory);
    if (!memory)
        return;
    dl_iterate_phdr(visit_locked, &(struct visit){use, argument, {memory, memory}});
    SYS(munmap, memory, MOST_OBJECTS * sizeof *memory);
}

struct object *objects_at(struct objects objects, uintptr_t address)
{
    for (struct object *object = objects.first; object < objects.end; object++)
        if (address >= object->start && address < object->end)
            return object;
    return NULL;
}

static uintptr_t dynamic_value(const struct object *object, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the bias already, except where the section is read-only. */
static const void *dynamic_address(const struct object *object, Elf64_Sxword tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->bias ? value + object->bias : value);
}

const struct openmp_runtime *objects_bound_runtime(struct objects objects,
                                                   const struct object *object)
{
    static const Elf64_Sxword tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const Elf64_Sym *symbols = dynamic_address(object, DT_SYMTAB);
    const char *strings = dynamic_address(object, DT_STRTAB);
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        const Elf64_Rela *entry = dynamic_address(object, tables[table][0]);
        for (size_t left = dynamic_value(object, tables[table][1]) / sizeof *entry; left;
             left--, entry++) {
            unsigned type = ELF64_R_TYPE(entry->r_info);
            if (type != CPU_JUMP_SLOT && type != CPU_GLOBAL_DATA)
                continue;
            const char *name = strings + symbols[ELF64_R_SYM(entry->r_info)].st_name;
            if (!text_after(name, "omp_") && !text_after(name, "GOMP_"))
                continue;
            const struct object *bound =
                objects_at(objects, *(const uintptr_t *)(object->bias + entry->r_offset));
            if (bound && bound != object && bound->runtime)
                return bound->runtime;
        }
    }
    return NULL;
}

static bool is_needed_by(const struct object *object, const struct object *user,
                         const Elf64_Dyn *entry)
{
    if (entry->d_tag != DT_NEEDED)
        return false;
    const char *name = (const char *)dynamic_address(user, DT_STRTAB) + entry->d_un.d_val;
    uintptr_t own_name = dynamic_value(object, DT_SONAME);
    return !strcmp(text_base_name(name), text_base_name(object->path)) ||
           (own_name && !strcmp(name, (const char *)dynamic_address(object, DT_STRTAB) + own_name));
}

/* The program, or the object given to dlopen, that brought this one in. */
static struct object *root_of(struct objects objects, struct object *object)
{
    for (struct object *user = objects.first; user < object; user++)
        for (const Elf64_Dyn *entry = user->dynamic; entry->d_tag != DT_NULL; entry++)
            if (is_needed_by(object, user, entry))
                return root_of(objects, user);
    return object;
}

/* Breadth first, as the loader searches. */
const struct openmp_runtime *objects_local_runtime(struct objects objects, struct object *object)
{
    struct object *last = root_of(objects, object);
    last->in_scope = true;
    for (const struct object *user = last; user; user = user->next_in_scope) {
        if (user->runtime)
            return user->runtime;
        for (const Elf64_Dyn *entry = user->dynamic; entry->d_tag != DT_NULL; entry++) {
            struct object *needed = objects.first;
            while (needed < objects.end && !is_needed_by(needed, user, entry))
                needed++;
            if (needed < objects.end && !needed->in_scope) {
                needed->in_scope = true;
                last = last->next_in_scope = needed;
            }
        }
    }
    return NULL;
}
