/* A run as one file: a tar archive of its directory, compressed with zstd. */
#pragma once

#include "formats/format.h"

#define PACK_SUFFIX ".stavez"
/* The first member, by which a pack is known. It holds the version of this layout. */
#define PACK_MARK "stave-pack"
#define PACK_VERSION "1\n"

/* Whether a file with this path in a run's directory belongs in a pack. */
bool pack_takes(const char *name);

bool pack_recognises(const struct input *input);

/* Unpacks it into the scratch directory, for as long as the run lasts. */
MUST_USE struct error *pack_read(struct input *input, const struct read_options *options,
                                 struct run **run);

/* Links to the files of several directories of one job, so that they make one run. */
MUST_USE struct error *pack_gather(char *const *directories, struct run **run);

/* For run_write. It is in no list of formats, since only Stave's own runs can be packed. */
extern const struct format pack_format;
