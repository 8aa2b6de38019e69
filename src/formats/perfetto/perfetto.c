#include "formats/perfetto/perfetto.h"

const struct format perfetto_format = {
    .name = "perfetto",
    .title = "Perfetto",
    .viewers = "ui.perfetto.dev and trace_processor",
    .suffix = ".pftrace",
    .other_suffixes = ".perfetto-trace",
    .loses = "the environment, the totals of files and the heap, or times finer than a nanosecond",
    .holds_events = true,
    .recognises = packets_recognise,
    .read = perfetto_read,
    .print = perfetto_print,
};
