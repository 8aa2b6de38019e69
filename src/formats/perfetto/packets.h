/* A Perfetto file as a stream of decoded packets, with the compressed ones opened. */
#pragma once

#include "formats/streams/input.h"

#include "perfetto.pb-c.h"

/* A packet lasts for the call. Errors get the file and the byte put before them. A last packet that
 * is not whole only sets `was_cut`. */
MUST_USE struct error *packets_read(const struct input *input,
                                    struct error *(*take)(void *context, const Pf__Packet *packet),
                                    void *context, bool *was_cut);
