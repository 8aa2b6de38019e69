#include "analysis/roofline.h"
#include "base/libraries.h"
#include "model/loops/mix.h"

bool instruction_decode(const struct image *image, uint64_t address, uint64_t limit,
                        struct instruction *instruction)
{
    (void)image, (void)address, (void)limit, (void)instruction;
    return false;
}

struct mix mix_of(const struct instruction *instruction, bool has_frame_pointer)
{
    (void)instruction, (void)has_frame_pointer;
    return (struct mix){0};
}

char *instruction_text(const struct instruction *instruction)
{
    (void)instruction;
    return format_string("(unknown)");
}

struct error *machine_limits_measure(struct machine_limits *limits, unsigned threads)
{
    (void)limits, (void)threads;
    return library_require(LIBRARY_ZYDIS);
}
