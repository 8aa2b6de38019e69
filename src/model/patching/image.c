#include "model/patching/image.h"

#include "base/cpu.h"
#include "store/stub_layout.h"

#include <string.h>
#include <sys/stat.h>

static void identify(struct image *image, const char *path, const struct stat *status)
{
    struct store_module *identity = allocate(1, sizeof *identity + strlen(path) + 1);
    memcpy(identity->path, path, strlen(path) + 1);
    identity->file_size = (uint64_t)status->st_size;
    identity->modified_s = status->st_mtime;
    const unsigned char *id;
    GElf_Addr address;
    int size = dwfl_module_build_id(image->module, &id, &address);
    if (size > 0 && (size_t)size <= sizeof identity->build_id) {
        identity->build_id_size = (uint8_t)size;
        memcpy(identity->build_id, id, (size_t)size);
    }
    image->identity = identity;
}

static void read_segments(struct image *image, size_t file_size)
{
    GElf_Phdr segment;
    image->low = UINT64_MAX;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || segment.p_offset > file_size ||
            segment.p_filesz > file_size - segment.p_offset)
            continue;
        ARRAY_PUSH(image->segments, segment);
        image->low = MIN(image->low, segment.p_vaddr);
        image->high = MAX(image->high, segment.p_vaddr + segment.p_memsz);
    }
}

bool image_open(struct image *image, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    *image = (struct image){0};
    AUTO_FREE char *real_path = realpath(path, NULL);
    struct stat status;
    if (!real_path || stat(real_path, &status) || !S_ISREG(status.st_mode))
        return false;
    image->session = dwfl_begin(&callbacks);
    image->module = dwfl_report_elf(image->session, real_path, real_path, -1, 0, true);
    dwfl_report_end(image->session, NULL, NULL);
    GElf_Addr bias;
    GElf_Ehdr header;
    image->elf = image->module ? dwfl_module_getelf(image->module, &bias) : NULL;
    if (!image->elf || !gelf_getehdr(image->elf, &header) || header.e_machine != CPU_ELF_MACHINE)
        return false;
    size_t file_size = 0;
    image->bytes = (const uint8_t *)elf_rawfile(image->elf, &file_size);
    image->entry_point = header.e_entry;
    read_segments(image, file_size);
    identify(image, real_path, &status);
    return image->segments.count;
}

void image_close(struct image *image)
{
    dwfl_end(image->session);
    free(image->identity);
    free(image->segments.items);
    free(image->symbols.items);
}

static int by_start(const void *left, const void *right)
{
    const struct image_symbol *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strcmp(a->name, b->name);
}

void image_read_symbols(struct image *image)
{
    int count = dwfl_module_getsymtab(image->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(image->module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            ARRAY_PUSH(image->symbols,
                       (struct image_symbol){address, symbol.st_size, name, type == STT_GNU_IFUNC});
    }
    ARRAY_SORT(image->symbols, by_start);
}

size_t image_first_symbol(const struct image *image, uint64_t address)
{
    return BISECT(i, image->symbols.count, image->symbols.items[i].start < address);
}

const struct image_symbol *image_symbol_at(const struct image *image, uint64_t address)
{
    size_t first = image_first_symbol(image, address);
    return first < image->symbols.count && image->symbols.items[first].start == address
               ? &image->symbols.items[first]
               : NULL;
}

static const GElf_Phdr *segment_of(const struct image *image, uint64_t address)
{
    ARRAY_EACH (segment, image->segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, uint64_t size)
{
    const GElf_Phdr *segment = segment_of(image, address);
    return segment && size <= segment->p_vaddr + segment->p_filesz - address
               ? image->bytes + segment->p_offset + (address - segment->p_vaddr)
               : NULL;
}

bool image_is_code(const struct image *image, uint64_t address)
{
    const GElf_Phdr *segment = segment_of(image, address);
    return segment && segment->p_flags & PF_X;
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        const char *own =
            gelf_getshdr(section, header) ? elf_strptr(image->elf, names, header->sh_name) : NULL;
        if (own && !strcmp(own, name))
            return section;
    }
    return NULL;
}

bool image_is_in_plt(const struct image *image, uint64_t address)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (image_section(image, names[i], &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

bool image_has_hooks(const struct image *image)
{
    ARRAY_EACH (segment, image->segments) {
        uint64_t at = ROUND_UP(segment->p_vaddr, STUB_SPACING) - segment->p_vaddr;
        for (; segment->p_flags & PF_X && at + STUBS_SIZE <= segment->p_filesz; at += STUB_SPACING)
            if (stubs_are_at(image->bytes + segment->p_offset + at))
                return true;
    }
    return false;
}
