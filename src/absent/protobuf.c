#include "base/libraries.h"
#include "formats/perfetto/perfetto.h"
#include "formats/pprof/pprof.h"

#include <fnmatch.h>

/* The format has no mark, and the packets cannot be decoded. */
bool packets_recognise(const struct input *input)
{
    return input->head_size && input->head[0] == PACKET_TAG &&
           !fnmatch("*.@(pftrace|perfetto-trace)*", input->path, FNM_EXTMATCH);
}

struct error *perfetto_read(const struct input *input, const struct read_options *options,
                            struct run *run)
{
    (void)input, (void)options, (void)run;
    return library_require(LIBRARY_PROTOBUF);
}

struct error *perfetto_print(const struct run *run, struct sink *out)
{
    (void)run, (void)out;
    return library_require(LIBRARY_PROTOBUF);
}

struct error *pprof_read(const struct input *input, const struct read_options *options,
                         struct run *run)
{
    (void)input, (void)options, (void)run;
    return library_require(LIBRARY_PROTOBUF);
}

struct error *pprof_print(const struct run *run, struct sink *out)
{
    (void)run, (void)out;
    return library_require(LIBRARY_PROTOBUF);
}
