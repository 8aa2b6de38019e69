#include "model/patching/survey.h"

#include "base/map.h"

#include <dwarf.h>
#include <string.h>

/* Reads the encoded values of unwind and exception tables, which libdw keeps to itself. */
struct cursor {
    const struct image *image;
    uint64_t address;
    bool failed;
};

static uint64_t take_fixed(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = image_bytes(cursor->image, cursor->address, size);
    uint64_t value = 0;
    if (bytes)
        memcpy(&value, bytes, size);
    cursor->failed |= !bytes;
    cursor->address += size;
    return value;
}

static uint64_t take_varying(struct cursor *cursor)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static uint64_t take_encoded(struct cursor *cursor, unsigned encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? cursor->address : 0, value = 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        value = take_varying(cursor);
        break;
    case DW_EH_PE_udata4:
        value = take_fixed(cursor, 4);
        break;
    case DW_EH_PE_sdata4:
        value = (uint64_t)(int32_t)take_fixed(cursor, 4);
        break;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        value = take_fixed(cursor, 8);
        break;
    default:
        cursor->failed = true;
    }
    cursor->failed |= (encoding & 0x70) > DW_EH_PE_pcrel;
    return value ? base + value : 0;
}

/* The encoding of a range's start; above it, that of its exception table. */
static uint32_t read_encodings(struct cursor cursor, const char *augmentation)
{
    uint64_t of_start = DW_EH_PE_absptr, of_table = DW_EH_PE_omit;
    for (const char *letter = augmentation; *letter; letter++) {
        if (*letter == 'R')
            of_start = take_fixed(&cursor, 1);
        else if (*letter == 'L')
            of_table = take_fixed(&cursor, 1);
        else if (*letter == 'P')
            take_encoded(&cursor, (unsigned)take_fixed(&cursor, 1));
    }
    return cursor.failed ? MAP_ABSENT : (uint32_t)(of_table << 8 | of_start);
}

static void add_range(struct survey *survey, struct cursor cursor, uint32_t encodings)
{
    struct unwound_range range = {take_encoded(&cursor, encodings & 0xff)};
    range.end = range.start + take_encoded(&cursor, encodings & 0x0f);
    if (encodings >> 8 != DW_EH_PE_omit && take_varying(&cursor))
        range.exception_table = take_encoded(&cursor, encodings >> 8);
    if (!cursor.failed && range.start < range.end &&
        image_bytes(survey->image, range.start, range.end - range.start))
        ARRAY_PUSH(survey->ranges, range);
}

/* For ranges and references, which both begin with the address. */
static int by_address(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void read_ranges(struct survey *survey)
{
    const struct image *image = survey->image;
    GElf_Shdr header;
    Elf_Scn *section = image_section(image, ".eh_frame", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    const unsigned char *identification = (const unsigned char *)elf_getident(image->elf, NULL);
    AUTO_MAP common_entries = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         data && data->d_buf && !dwarf_next_cfi(identification, data, true, offset, &next, &entry);
         offset = next) {
        bool is_common = dwarf_cfi_cie_p(&entry);
        const uint8_t *fields = is_common ? entry.cie.augmentation_data : entry.fde.start;
        struct cursor cursor = {image,
                                header.sh_addr + ((uintptr_t)fields - (uintptr_t)data->d_buf)};
        if (is_common) {
            *map_put(&common_entries, &offset, sizeof offset) =
                read_encodings(cursor, entry.cie.augmentation);
            continue;
        }
        uint32_t encodings = map_get(&common_entries, &entry.fde.CIE_pointer, sizeof offset);
        if (encodings != MAP_ABSENT)
            add_range(survey, cursor, encodings);
    }
    ARRAY_SORT(survey->ranges, by_address);
}

static void add_reference(struct survey *survey, uint64_t target, uint64_t source)
{
    const struct unwound_range *range =
        image_is_code(survey->image, target) ? survey_range_at(survey, target) : NULL;
    if (range && range->start != target && (source < range->start || source >= range->end))
        ARRAY_PUSH(survey->references, (struct reference){target, source});
}

/* These search bytes, not values or instructions: a reference too many only makes the patching more
 * careful. */
static void find_pointers(struct survey *survey, uint64_t start, uint64_t size)
{
    const uint8_t *bytes = image_bytes(survey->image, start, size);
    for (uint64_t at = -start % 8; bytes && at + 8 <= size; at += 8) {
        uint64_t pointer;
        memcpy(&pointer, bytes + at, sizeof pointer);
        add_reference(survey, pointer, 0);
    }
}

static void find_jumps(struct survey *survey, const GElf_Phdr *segment)
{
    const uint8_t *bytes = survey->image->bytes + segment->p_offset;
    for (uint64_t at = 1; segment->p_flags & PF_X && at + 5 <= segment->p_filesz; at++) {
        if (bytes[at] != 0xe9 && (bytes[at - 1] != 0x0f || (bytes[at] & 0xf0) != 0x80))
            continue;
        int32_t distance;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        add_reference(survey, segment->p_vaddr + at + 5 + (uint64_t)distance,
                      segment->p_vaddr + at);
    }
}

void survey_open(struct survey *survey, const struct image *image)
{
    *survey = (struct survey){image, dwarf_getcfi_elf(image->elf)};
    read_ranges(survey);
    /* Where a binary can be loaded anywhere, a pointer is writable or is a relocation's addend. */
    GElf_Shdr relocations;
    if (image_section(image, ".rela.dyn", &relocations))
        find_pointers(survey, relocations.sh_addr, relocations.sh_size);
    ARRAY_EACH (segment, image->segments) {
        if (image->low || segment->p_flags & PF_W)
            find_pointers(survey, segment->p_vaddr, segment->p_filesz);
        find_jumps(survey, segment);
    }
    ARRAY_SORT(survey->references, by_address);
}

void survey_close(struct survey *survey)
{
    if (survey->rules)
        dwarf_cfi_end(survey->rules);
    free(survey->ranges.items);
    free(survey->references.items);
}

size_t survey_first_range(const struct survey *survey, uint64_t address)
{
    return BISECT(i, survey->ranges.count, survey->ranges.items[i].end <= address);
}

const struct unwound_range *survey_range_at(const struct survey *survey, uint64_t address)
{
    size_t first = survey_first_range(survey, address);
    return first < survey->ranges.count && survey->ranges.items[first].start <= address
               ? &survey->ranges.items[first]
               : NULL;
}

size_t survey_first_reference(const struct survey *survey, uint64_t target)
{
    return BISECT(i, survey->references.count, survey->references.items[i].target < target);
}

bool survey_is_frameless(const struct survey *survey, uint64_t address)
{
    enum { STACK_POINTER = 7 };
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t length;
    return !dwarf_cfi_addrframe(survey->rules, address, &frame) &&
           !dwarf_frame_cfa(frame, &rule, &length) && length == 1 && rule->atom == DW_OP_bregx &&
           rule->number == STACK_POINTER && rule->number2 == 8;
}

bool survey_landing_pads(const struct survey *survey, const struct unwound_range *range,
                         address_list *pads)
{
    if (!range->exception_table)
        return true;
    struct cursor cursor = {survey->image, range->exception_table};
    unsigned encoding = (unsigned)take_fixed(&cursor, 1);
    uint64_t base = encoding == DW_EH_PE_omit ? range->start : take_encoded(&cursor, encoding);
    if (take_fixed(&cursor, 1) != DW_EH_PE_omit)
        take_varying(&cursor); /* where the types are */
    encoding = (unsigned)take_fixed(&cursor, 1);
    uint64_t size = take_varying(&cursor);
    for (uint64_t end = cursor.address + size; cursor.address < end && !cursor.failed;) {
        take_encoded(&cursor, encoding); /* the start and the length of the calls that it covers */
        take_encoded(&cursor, encoding);
        uint64_t pad = take_encoded(&cursor, encoding);
        take_varying(&cursor); /* the action */
        if (pad)
            ARRAY_PUSH(*pads, base + pad);
    }
    return !cursor.failed;
}
