#include "runtime/loader.h"

#include "base/cpu.h"
#include "runtime/code.h"

#include <link.h>
#include <string.h>

struct search {
    const char *name;
    bool started;
    uintptr_t code; /* if not 0, only the object that has this is searched */
    struct rt_symbol found;
};

struct tables {
    const Elf64_Sym *symbols;
    const char *strings;
    const Elf64_Half *versions;
    const uint32_t *gnu_hash, *old_hash;
    const Elf64_Rela *relocations;
    size_t relocation_count, relative_count; /* the relative ones come first */
};

static struct tables read_tables(const Elf64_Dyn *entry, uintptr_t bias)
{
    struct tables tables = {0};
    for (; entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the bias already, except where the section is read-only. */
        const void *address =
            (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            tables.old_hash = address;
        else if (entry->d_tag == DT_RELA)
            tables.relocations = address;
        else if (entry->d_tag == DT_RELASZ)
            tables.relocation_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELACOUNT)
            tables.relative_count = entry->d_un.d_val;
    }
    return tables;
}

static bool defines(const struct tables *tables, uint32_t index, const char *name)
{
    enum { OLD_VERSION = 0x8000 };
    const Elf64_Sym *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           !(tables->versions && tables->versions[index] & OLD_VERSION) &&
           !strcmp(tables->strings + symbol->st_name, name);
}

static uint32_t find_index(const struct tables *tables, const char *name)
{

    if (!tables->gnu_hash) {
        uint32_t index = tables->old_hash ? tables->old_hash[1] - 1 : 0;
        while (index && !defines(tables, index, name))
            index--;
        return index;
    }
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = tables->gnu_hash[0], first_hashed = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = buckets[bucket_count + index - first_hashed];
        if ((link | 1) == (hash | 1) && defines(tables, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

uintptr_t rt_object_symbol(const void *dynamic, uintptr_t bias, const char *name)
{
    struct tables tables = read_tables(dynamic, bias);
    uint32_t index = tables.symbols && tables.strings ? find_index(&tables, name) : 0;
    return index ? bias + tables.symbols[index].st_value : 0;
}

static const Elf64_Dyn *dynamic_section(const struct dl_phdr_info *object)
{
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return NULL;
}

static bool holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD &&
            address - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr <
                object->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    const Elf64_Dyn *dynamic = dynamic_section(object);
    if (!search->started || !dynamic) {
        search->started |= dynamic == _DYNAMIC;
        return 0;
    }
    if (search->code && !holds(object, search->code))
        return 0;
    uintptr_t address = rt_object_symbol(dynamic, object->dlpi_addr, search->name);
    if (address)
        search->found = (struct rt_symbol){address, (uintptr_t)dynamic};
    return address != 0;
}

/* Through the C library's own function, since a sanitizer's may be called before it has started. */
static void each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    static __typeof__(dl_iterate_phdr) *own;
    for (const struct link_map *object = _r_debug.r_map; object && !OBSERVE(own);
         object = object->l_next)
        if (object->l_ld && rt_object_symbol(object->l_ld, object->l_addr, "gnu_get_libc_version"))
            PUBLISH(own, (__typeof__(own))rt_object_symbol(object->l_ld, object->l_addr,
                                                           "dl_iterate_phdr"));
    (own ? own : dl_iterate_phdr)(visit, argument);
}

struct rt_symbol rt_find_symbol(const char *name, enum rt_search from)
{
    struct search search = {.name = name, .started = from == RT_FROM_START};
    each_object(search_object, &search);
    return search.found;
}

uintptr_t rt_find_symbol_beside(const char *name, uintptr_t code)
{
    struct search search = {.name = name, .code = code};
    each_object(search_object, &search);
    return search.found.address;
}

static int unbind_in_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    const uintptr_t *range = argument, null = 0;
    const Elf64_Dyn *dynamic = dynamic_section(object);
    struct tables tables = dynamic ? read_tables(dynamic, object->dlpi_addr) : (struct tables){0};
    if (!tables.relocations || !tables.symbols || !tables.strings)
        return 0;
    for (size_t i = tables.relative_count; i < tables.relocation_count; i++) {
        const Elf64_Rela *relocation = &tables.relocations[i];
        unsigned type = ELF64_R_TYPE(relocation->r_info);
        const uintptr_t *place = (const uintptr_t *)(object->dlpi_addr + relocation->r_offset);
        if ((type != CPU_GLOBAL_DATA && type != CPU_ABSOLUTE) || *place < range[0] ||
            *place >= range[1])
            continue;
        const Elf64_Sym *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            !rt_find_symbol(tables.strings + symbol->st_name, RT_AFTER_RUNTIME).address)
            rt_write_code((uintptr_t)place, &null, sizeof null);
    }
    return 0;
}

void rt_unbind_weak_references(uintptr_t start, uintptr_t end)
{
    each_object(unbind_in_object, (uintptr_t[]){start, end});
}
