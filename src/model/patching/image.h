/* An executable or library as it will lie in memory: its bytes and its functions' symbols. */
#pragma once

#include "base/memory.h"
#include "store/format.h"

#include <elfutils/libdwfl.h>

struct image_symbol {
    uint64_t start, size;
    const char *name;
    bool is_resolver; /* picks the function's real code at load time */
};

struct image {
    struct store_module *identity; /* as the runtime will describe the file */
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    const uint8_t *bytes;
    uint64_t low, high, entry_point;
    ARRAY(GElf_Phdr) segments;          /* those that are loaded */
    ARRAY(struct image_symbol) symbols; /* sorted; empty until image_read_symbols */
};

/* False if it is no readable ELF file for this processor. Close it in either case. */
bool image_open(struct image *image, const char *path);
void image_close(struct image *image);

void image_read_symbols(struct image *image);

/* The position of the first symbol that starts at or after the address. */
size_t image_first_symbol(const struct image *image, uint64_t address);
const struct image_symbol *image_symbol_at(const struct image *image, uint64_t address);

/* Null unless the file holds all `size` bytes. */
const uint8_t *image_bytes(const struct image *image, uint64_t address, uint64_t size);
bool image_is_code(const struct image *image, uint64_t address);

/* Whether the address is in a table of jumps to other libraries. */
bool image_is_in_plt(const struct image *image, uint64_t address);

/* The section with this name, or null. */
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

/* Whether `stave cc` has put its hooks into the file. */
bool image_has_hooks(const struct image *image);
