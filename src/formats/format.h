/* Other tools' formats. Each is a folder with one descriptor, and list.c names them all. */
#pragma once

#include "formats/streams/input.h"
#include "formats/streams/sink.h"
#include "model/run.h"

struct read_options {
    bool events;  /* keep the trace; without this only the profile is needed */
    bool salvage; /* pass over damage that would otherwise be an error */
    /* With events, the nodes' clocks are repaired unless one of these is set. */
    bool keep_clocks;
    bool for_analysis; /* which repairs them itself, on all analysers */
    bool needs_events; /* a profile will not do, so timed samples are laid out as events */
    /* See struct loading. */
    bool only_reported;
    const struct transport *helpers;
    const struct rank_set *counted;
};

enum { MOST_SIDE_FILES = 2 };

struct format {
    const char *name; /* for --to */
    const char *title;
    const char *viewers;   /* the tools that open it */
    const char *suffix;    /* of an output's default name */
    const char *main_file; /* in an output directory: the one to open. Null if there is none */
    const char *entries;   /* of an output directory, as an extended fnmatch pattern */
    const char *members;   /* likewise, of a folder among those */
    const char *loses;     /* what it cannot hold, as the end of "It cannot hold ..." */
    bool holds_events;     /* else it is a profile */
    bool is_directory;
    bool takes_profiles;  /* although it holds events: it writes a run without them too */
    enum packing packing; /* unless the output's name asks for another */
    /* The endings of further files that lie beside the one that ends in `suffix`. */
    const char *companions[MOST_SIDE_FILES];
    const char *other_suffixes; /* that choose it for an output: an extended fnmatch pattern */

    /* By content. For a directory: whether it holds this format. Null if it is only written. */
    bool (*recognises)(const struct input *input);

    /* A file that belongs to an input, but cannot be opened by itself. May be null. */
    bool (*recognises_part)(const struct input *input);

    /* Fills a new run. Errors name the file and the place in it. What can be read only in part
     * becomes one of the run's problems. */
    struct error *(*read)(const struct input *input, const struct read_options *options,
                          struct run *run);

    /* A format that is written has one of the next three.
     * `path` is a draft: an empty file or directory, which the caller renames or removes. */
    struct error *(*write)(const struct run *run, const char *path);
    /* From front to back. The companions' sinks follow `out`, as out[1] and on. */
    struct error *(*print)(const struct run *run, struct sink *out);
    /* For a format that holds several runs. */
    struct error *(*print_runs)(const struct run *const *runs, size_t count, struct sink *out);
};

static inline bool format_is_written(const struct format *format)
{
    return format->write || format->print || format->print_runs;
}

/* Null ends it. */
extern const struct format *const formats[];

/* Null if there is none. */
const struct format *format_named(const char *name);

/* Opens a Stave run, or anything that a format recognises. Null means the latest run here, and
 * "-" standard input. */
MUST_USE struct error *run_open(const char *path, const struct read_options *options,
                                struct run **run);

/* Reads an input in a format that is known already, and leaves its clocks as they are. */
MUST_USE struct error *format_read(const struct format *format, struct input *input,
                                   const struct read_options *options, struct run **run);

/* Whether this file holds measurements, or a part of them, of Stave or of another tool. */
bool is_measurement(const char *path);

/* Writes the whole output or nothing, and never over the run's own files. With `replace`, an
 * earlier output gives way. A directory's other entries always stay. "-" is standard output.
 * A file whose name ends in .gz or .zst is compressed so. */
MUST_USE struct error *run_write(const struct run *run, const struct format *format,
                                 const char *path, bool replace);

/* Likewise, for a format that has `print_runs`. */
MUST_USE struct error *runs_write(const struct run *const *runs, size_t count,
                                  const struct format *format, const char *path, bool replace);

/* The name of an output's companion. The caller frees it. */
char *companion_path(const struct format *format, const char *path, size_t companion);
