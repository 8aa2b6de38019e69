#include "formats/otf2/otf2.h"
#include "base/libraries.h"

struct error *otf_read(const char *anchor, const struct read_options *options, struct run *run)
{
    (void)anchor, (void)options, (void)run;
    return library_require(LIBRARY_OTF2);
}

struct error *otf_write(const struct run *run, const char *directory)
{
    (void)run, (void)directory;
    return library_require(LIBRARY_OTF2);
}
