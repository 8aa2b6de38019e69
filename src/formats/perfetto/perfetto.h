/* Perfetto's protobuf trace: a series of packets, of which Stave uses the track events. */
#pragma once

#include "formats/format.h"

/* The legend is the annotations of instants with this name, before all other events. */
#define PERFETTO_LEGEND "Stave's definitions"
#define PERFETTO_SAMPLE "sample" /* a category */

enum { PACKET_TAG = 0x0a };
enum { SEQUENCE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };
enum { SLICE_BEGINS = 1, SLICE_ENDS, INSTANT, COUNTER };

/* The format has no mark, so this goes by whether the first packets are Perfetto's. */
bool packets_recognise(const struct input *input);

struct error *perfetto_read(const struct input *input, const struct read_options *options,
                            struct run *run);
struct error *perfetto_print(const struct run *run, struct sink *out);
