#include "runtime/modules.h"

#include "base/syscall.h"
#include "base/text.h"
#include "runtime/arch/arch.h"
#include "runtime/definitions.h"
#include "runtime/loader.h"
#include "runtime/process.h"
#include "runtime/thread.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_MODULES = 1 << 20, MOST_PERMANENT = 1024, FILELESS_RANGES = 8 };

uint64_t rt_unload_count, rt_dlclose_count;
static struct rt_module *modules; /* by id, from 1 */
static uint32_t newest_id;
static int unloading; /* threads in dlclose */
static uintptr_t permanent_biases[MOST_PERMANENT];
static size_t permanent_count;
static int (*find_object)(uintptr_t address, void *result); /* glibc's since 2.35; signal-safe */

/* Generated code, so that each sample in it does not read the maps again. */
static struct {
    uintptr_t start, end;
} fileless[FILELESS_RANGES];
static unsigned fileless_count;

/* A line of /proc/self/maps. */
struct mapping {
    uintptr_t start, end;
    uint64_t offset, inode;
    bool readable, executable;
    const char *path;
};

static const char *next_field(const char *at)
{
    while (*at && *at != ' ')
        at++;
    while (*at == ' ')
        at++;
    return at;
}

static struct mapping parse_mapping(const char *at)
{
    struct mapping mapping = {.start = text_take_number(&at, 16)};
    at += *at == '-';
    mapping.end = text_take_number(&at, 16);
    at = next_field(at);
    mapping.readable = at[0] == 'r';
    mapping.executable = mapping.readable && at[2] == 'x';
    at = next_field(at);
    mapping.offset = text_take_number(&at, 16);
    at = next_field(next_field(at));
    mapping.inode = text_take_number(&at, 10);
    mapping.path = next_field(at);
    return mapping;
}

/* Finds the mapping that holds `address`, and the first one of the same file. The caller holds the
 * lock, and the path lasts as long. */
static bool find_mapping_in(const char *list, uintptr_t address, struct mapping *found,
                            struct mapping *first)
{
    static char block[4096], line[PATH_MAX + 128];
    long fd = sys_open(list, O_RDONLY), got;
    size_t length = 0;
    *first = *found = (struct mapping){0};
    while (found->end <= address && (got = SYS(read, fd, block, sizeof block)) > 0) {
        for (long i = 0; i < got && found->end <= address; i++) {
            if (block[i] != '\n') {
                line[length] = block[i];
                length += length + 1 < sizeof line;
                continue;
            }
            line[length] = '\0';
            length = 0;
            *found = parse_mapping(line);
            if ((found->inode && found->inode != first->inode) ||
                !strcmp(found->path, STORE_KERNEL_MODULE))
                *first = *found;
        }
    }
    SYS(close, fd);
    first->path = found->path;
    return found->start <= address && address < found->end;
}

/* The process's list empties if main exits, and an emulator translates only that one. */
static bool find_mapping(uintptr_t address, struct mapping *found, struct mapping *first)
{
    return find_mapping_in("/proc/self/maps", address, found, first) ||
           find_mapping_in("/proc/thread-self/maps", address, found, first);
}

static void read_build_id(struct store_module *record, const Elf64_Phdr *segment)
{
    size_t unit = MAX(segment->p_align, 4);
    const char *at = (const char *)(record->bias + segment->p_vaddr), *end = at + segment->p_memsz;
    while (at + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        const char *content = at + ROUND_UP(sizeof *note + note->n_namesz, unit);
        at = content + ROUND_UP(note->n_descsz, unit);
        if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            !memcmp(note + 1, "GNU", 4) && note->n_descsz <= sizeof record->build_id) {
            record->build_id_size = (uint8_t)note->n_descsz;
            memcpy(record->build_id, content, note->n_descsz);
        }
    }
}

static bool describe(const struct mapping *first, struct rt_module *module,
                     struct store_module *record)
{
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)first->start;
    if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
        elf->e_phoff + elf->e_phnum * sizeof(Elf64_Phdr) > first->end - first->start)
        return false;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(first->start + elf->e_phoff);
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (int i = 0; i < elf->e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD) {
            low = MIN(low, segments[i].p_vaddr - segments[i].p_offset);
            high = MAX(high, segments[i].p_vaddr + segments[i].p_memsz);
        }
    }
    record->bias = first->start - low;
    const uint8_t *frame_table = NULL;
    for (int i = 0; i < elf->e_phnum; i++) {
        if (segments[i].p_type == PT_NOTE)
            read_build_id(record, &segments[i]);
        else if (segments[i].p_type == PT_GNU_EH_FRAME)
            frame_table = (const uint8_t *)(record->bias + segments[i].p_vaddr);
    }
    struct stat status = {0};
    SYS(newfstatat, AT_FDCWD, first->path, &status, 0);
    record->file_size = (uint64_t)status.st_size;
    record->modified_s = status.st_mtim.tv_sec;
    const uint64_t marks[] = {record->bias, record->file_size, (uint64_t)record->modified_s};
    uint64_t identity = hash_bytes(HASH_SEED, record->build_id, record->build_id_size);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        identity = (identity ^ marks[i]) * HASH_MULTIPLIER;
    identity = hash_bytes(identity, first->path, strlen(first->path));
    *module = (struct rt_module){first->start, record->bias + high, record->bias, frame_table,
                                 identity,     .loaded = true};
    for (size_t i = 0; i < permanent_count; i++)
        module->permanent |= permanent_biases[i] == module->bias;
    return true;
}

/* An unwinder's address may be garbage that points into a mapped data file, so it must be code. */
static const struct rt_module *add_module(uintptr_t address, bool must_be_code)
{
    struct mapping mapping, first;
    struct rt_module module;
    struct store_module record = {0};
    if (!modules)
        modules = sys_pages(MAX_MODULES * sizeof *modules);
    if (!modules || rt_process.stream.error || !find_mapping(address, &mapping, &first))
        return NULL;
    if ((must_be_code && !mapping.executable) || mapping.inode != first.inode || first.offset ||
        !first.readable || !describe(&first, &module, &record) || address >= module.end) {
        fileless[fileless_count % FILELESS_RANGES].start = mapping.start;
        fileless[fileless_count++ % FILELESS_RANGES].end = mapping.executable ? mapping.end : 0;
        return NULL;
    }
    for (uint32_t id = 1; id <= newest_id; id++) {
        if (modules[id].identity == module.identity) {
            PUBLISH(modules[id].loaded, true);
            return &modules[id];
        }
    }
    module.id = record.id = newest_id + 1;
    if (record.id == MAX_MODULES ||
        !rt_define(STORE_MODULE, &record, offsetof(struct store_module, path), first.path, ""))
        return NULL;
    size_t path_size = strlen(first.path) + 1;
    struct store_module *kept = rt_keep(sizeof record + path_size);
    if (kept) {
        *kept = record;
        memcpy(kept->path, first.path, path_size);
    }
    module.record = kept;
    modules[record.id] = module;
    PUBLISH(newest_id, record.id);
    return &modules[record.id];
}

static const struct rt_module *find_loaded(uintptr_t address)
{
    for (uint32_t id = OBSERVE(newest_id); id; id--)
        if (modules[id].start <= address && address < modules[id].end &&
            OBSERVE(modules[id].loaded))
            return &modules[id];
    return NULL;
}

static const struct rt_module *find_or_add(uintptr_t address, bool may_wait, bool must_be_code)
{
    const struct rt_module *module = find_loaded(address);
    for (size_t i = 0; !module && i < FILELESS_RANGES; i++)
        if (fileless[i].start <= address && address < fileless[i].end)
            return NULL;
    uint64_t mask;
    if (module || !rt_lock_if(may_wait, &mask))
        return module;
    module = find_loaded(address);
    if (!module)
        module = add_module(address, must_be_code);
    rt_unlock(mask);
    return module;
}

struct inquiry {
    const struct rt_module *module;
    bool present;
};

static void ask_loader(void *argument)
{
    struct inquiry *inquiry = argument;
    struct {
        uint64_t flags;
        uintptr_t start, end, link_map;
        const uint8_t *frame_table;
        uint64_t reserved[7];
    } object;
    inquiry->present = !find_object(inquiry->module->start, &object) &&
                       object.frame_table == inquiry->module->frame_table;
}

/* Between dlclose and our look afterwards, another file may take a module's addresses. Glibc also
 * unloads some modules by itself, unseen. */
static const struct rt_module *if_trusted(const struct rt_module *module)
{
    if (!module || module->permanent)
        return module;
    struct inquiry inquiry = {module, !OBSERVE(unloading) && OBSERVE(module->loaded)};
    if (inquiry.present && find_object) {
        arch_call_out(ask_loader, &inquiry);
        if (!inquiry.present)
            PUBLISH(modules[module->id].loaded, false);
    }
    return inquiry.present ? module : NULL;
}

const struct rt_module *rt_module_at(uintptr_t address, bool may_wait)
{
    return if_trusted(find_or_add(address, may_wait, true));
}

const struct rt_module *rt_known_module(uintptr_t address)
{
    return if_trusted(find_loaded(address));
}

uint64_t rt_place(uintptr_t address)
{
    const struct rt_module *module = find_or_add(address, true, false);
    return module ? STORE_PLACE(module->id, address - module->bias) : STORE_PLACE(0, address);
}

uintptr_t rt_mapping_start(uintptr_t address, bool may_wait)
{
    uint64_t mask;
    struct mapping mapping, first;
    if (!rt_lock_if(may_wait, &mask))
        return 0;
    bool found = find_mapping(address, &mapping, &first);
    rt_unlock(mask);
    return found ? mapping.start : 0;
}

static int note_permanent(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    permanent_biases[permanent_count++] = object->dlpi_addr;
    return permanent_count == MOST_PERMANENT;
}

void rt_modules_start(void)
{
    if (permanent_count)
        return;
    dl_iterate_phdr(note_permanent, NULL);
    find_object =
        (int (*)(uintptr_t, void *))rt_find_symbol("_dl_find_object", RT_AFTER_RUNTIME).address;
}

static int has_bias(struct dl_phdr_info *object, size_t size, void *bias)
{
    (void)size;
    return object->dlpi_addr == *(uintptr_t *)bias;
}

void rt_modules_before_unload(void)
{
    ATOMIC_ADD(unloading, 1);
}

void rt_modules_after_unload(void)
{
    ATOMIC_ADD(rt_dlclose_count, 1);
    for (uint32_t id = OBSERVE(newest_id); id; id--) {
        /* Not under our lock: a thread inside the loader's may be waiting for it. */
        if (!OBSERVE(modules[id].loaded) || dl_iterate_phdr(has_bias, &modules[id].bias))
            continue;
        uint64_t mask = rt_lock();
        modules[id].loaded = modules[id].permanent = false;
        ATOMIC_ADD(rt_unload_count, 1);
        rt_threads_alert();
        rt_unlock(mask);
    }
    ATOMIC_ADD(unloading, -1);
}

bool rt_module_is_loaded(uint32_t id)
{
    return !id || OBSERVE(modules[id].loaded);
}

const struct store_module *rt_module_record(uint32_t id)
{
    return id ? modules[id].record : NULL;
}
