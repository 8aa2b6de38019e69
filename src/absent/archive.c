#include "base/libraries.h"
#include "formats/cube/cube.h"
#include "formats/pack/pack.h"

#include <string.h>

struct error *cube_write(const struct run *run, const char *path)
{
    (void)run, (void)path;
    return library_require(LIBRARY_ARCHIVE);
}

bool pack_recognises(const struct input *input)
{
    return input->head_size >= sizeof PACK_MARK &&
           !memcmp(input->head, PACK_MARK, sizeof PACK_MARK);
}

struct error *pack_read(struct input *input, const struct read_options *options, struct run **run)
{
    (void)input, (void)options, (void)run;
    return library_require(LIBRARY_ARCHIVE);
}

struct error *pack_gather(char *const *directories, struct run **run)
{
    (void)directories, (void)run;
    return library_require(LIBRARY_ARCHIVE);
}

static struct error *print_pack(const struct run *run, struct sink *out)
{
    (void)run, (void)out;
    return library_require(LIBRARY_ARCHIVE);
}

const struct format pack_format = {"pack", "a pack", .suffix = PACK_SUFFIX, .print = print_pack};
