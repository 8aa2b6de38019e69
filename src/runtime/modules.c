#include "runtime/modules.h"

#include "base/syscall.h"
#include "base/text.h"
#include "runtime/definitions.h"
#include "runtime/process.h"
#include "runtime/thread.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>

struct module {
    uintptr_t start, end, bias;
    uint64_t identity; /* equal if the same file comes back to the same address */
    bool loaded;
};

enum { MAX_MODULES = 1 << 20 };

uint64_t rt_unload_count;
static struct module *modules; /* by id, from 1 */
static uint32_t newest_id;

/* A line of /proc/self/maps. */
struct mapping {
    uintptr_t start, end;
    uint64_t offset, inode;
    bool readable;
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
    mapping.readable = *at == 'r';
    at = next_field(at);
    mapping.offset = text_take_number(&at, 16);
    at = next_field(next_field(at));
    mapping.inode = text_take_number(&at, 10);
    mapping.path = next_field(at);
    return mapping;
}

/* Finds the first mapping of the file that holds `address`. The path lasts until the next call. */
static bool find_file(uintptr_t address, struct mapping *first)
{
    static char block[4096], line[PATH_MAX + 128];
    long fd = sys_open("/proc/self/maps", O_RDONLY), got;
    size_t length = 0;
    struct mapping mapping = {0};
    *first = mapping;
    while (mapping.end <= address && (got = SYS(read, fd, block, sizeof block)) > 0) {
        for (long i = 0; i < got && mapping.end <= address; i++) {
            if (block[i] != '\n') {
                line[length] = block[i];
                length += length + 1 < sizeof line;
                continue;
            }
            line[length] = '\0';
            length = 0;
            mapping = parse_mapping(line);
            if (mapping.inode && mapping.inode != first->inode)
                *first = mapping;
        }
    }
    SYS(close, fd);
    first->path = mapping.path;
    return mapping.start <= address && address < mapping.end && mapping.inode && !first->offset &&
           first->readable;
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

static bool describe(const struct mapping *first, struct module *module,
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
    for (int i = 0; i < elf->e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            read_build_id(record, &segments[i]);
    struct stat status = {0};
    SYS(newfstatat, AT_FDCWD, first->path, &status, 0);
    record->file_size = (uint64_t)status.st_size;
    record->modified_s = status.st_mtim.tv_sec;
    uint64_t identity = hash_bytes(HASH_SEED, record, offsetof(struct store_module, path));
    *module = (struct module){first->start, record->bias + high, record->bias,
                              hash_bytes(identity, first->path, strlen(first->path)), true};
    return true;
}

static uint32_t add_module(uintptr_t address)
{
    struct mapping first;
    struct module module;
    struct store_module record = {0};
    if (!modules)
        modules = sys_pages(MAX_MODULES * sizeof *modules);
    if (!modules || !find_file(address, &first) || !describe(&first, &module, &record) ||
        address >= module.end)
        return 0;
    for (uint32_t id = 1; id <= newest_id; id++) {
        if (modules[id].identity == module.identity) {
            PUBLISH(modules[id].loaded, true);
            return id;
        }
    }
    record.id = newest_id + 1;
    if (record.id == MAX_MODULES ||
        !rt_define(STORE_MODULE, &record, offsetof(struct store_module, path), first.path, ""))
        return 0;
    modules[record.id] = module;
    PUBLISH(newest_id, record.id);
    return record.id;
}

uint64_t rt_place(uintptr_t address)
{
    uint64_t mask = rt_lock();
    uint32_t id = newest_id;
    while (id && !(modules[id].loaded && modules[id].start <= address && address < modules[id].end))
        id--;
    if (!id && !rt_process.stream.error)
        id = add_module(address);
    rt_unlock(mask);
    return STORE_PLACE(id, address - (id ? modules[id].bias : 0));
}

static int has_bias(struct dl_phdr_info *object, size_t size, void *bias)
{
    (void)size;
    return object->dlpi_addr == *(uintptr_t *)bias;
}

void rt_modules_check(void)
{
    for (uint32_t id = OBSERVE(newest_id); id; id--) {
        /* Not under our lock: a thread inside the loader's may be waiting for it. */
        if (!OBSERVE(modules[id].loaded) || dl_iterate_phdr(has_bias, &modules[id].bias))
            continue;
        uint64_t mask = rt_lock();
        modules[id].loaded = false;
        ATOMIC_ADD(rt_unload_count, 1);
        rt_threads_alert();
        rt_unlock(mask);
    }
}

bool rt_module_is_loaded(uint32_t id)
{
    return !id || OBSERVE(modules[id].loaded);
}
