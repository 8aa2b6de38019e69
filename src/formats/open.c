/* Tells what the user named, and reads it. */
#include "formats/format.h"
#include "formats/pack/pack.h"

#include "base/buffer.h"
#include "base/text.h"
#include "formats/totals/import.h"
#include "model/clocks/repair.h"
#include "model/load.h"
#include "store/reader.h"

#include <string.h>
#include <sys/stat.h>

static bool is_in_format(const struct input *input, const struct format *format)
{
    return format->recognises && format->recognises(input);
}

/* A Score-P experiment has both a trace and a profile, and the profile is the quicker to read. */
static const struct format *recognise(const struct input *input, bool wants_events)
{
    const struct format *found = NULL;
    for (const struct format *const *format = formats; *format; format++)
        if ((!found || (input->is_directory && found->holds_events != wants_events &&
                        (*format)->holds_events == wants_events)) &&
            is_in_format(input, *format))
            found = *format;
    return found;
}

/* If this is a companion, the file that it goes with; else null. The caller frees it. */
static char *main_file_of(const struct input *input)
{
    AUTO_FREE char *name =
        format_string("%.*s", (int)name_unpacked(input->path, NULL), input->path);
    const char *ending = strrchr(name, '.');
    for (const struct format *const *format = formats; ending && *format; format++)
        for (size_t i = 0; i < MOST_SIDE_FILES && (*format)->companions[i]; i++)
            if (!strcmp(ending, (*format)->companions[i]))
                return input_companion(input, (*format)->suffix);
    return NULL;
}

static bool is_part(const struct input *input)
{
    for (const struct format *const *format = formats; *format; format++)
        if ((*format)->recognises_part && (*format)->recognises_part(input))
            return true;
    AUTO_FREE char *main_file = main_file_of(input);
    return main_file;
}

bool is_measurement(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    AUTO_INPUT input;
    struct error *error = input_open(&input, path);
    bool is_readable = !error;
    error_free(error);
    return is_readable && (recognise(&input, false) || is_part(&input) || pack_recognises(&input) ||
                           store_is_run_file(path));
}

static struct error *refuse_file(const struct input *input)
{
    const char *path = input->path;
    if (!input->head_size)
        return error_new("%s is empty", path);
    if (text_after(input->head, "\xff\xfe") || text_after(input->head, "\xfe\xff"))
        return error_new("%s is in UTF-16; save it as UTF-8", path);
    if (text_after(input->head, "PERFILE2"))
        return error_new("%s is perf's own data; pass it on as text: perf script -i %s | stave "
                         "report -",
                         path, input->is_pipe ? "FILE" : path);
    if (is_part(input))
        return error_new("%s is only a part of a trace; name the directory that holds the whole",
                         path);
    if (!input->is_pipe && store_is_run_file(path))
        return error_new("%s is a file, not a run; name the directory that it is in", path);
    AUTO_BUFFER titles = {0};
    for (const struct format *const *format = formats; *format; format++)
        if ((*format)->read)
            buffer_add(&titles, "%s%s", titles.length ? ", " : "", (*format)->title);
    return error_new("%s is %sin none of the formats that Stave reads (%s)", path,
                     input->is_pipe ? "" : "a file, not a run, and ", buffer_text(&titles));
}

struct error *format_read(const struct format *format, struct input *input,
                          const struct read_options *options, struct run **run)
{
    TRY(input_drain(input));
    *run = run_new();
    (*run)->directory = arena_copy(&(*run)->arena, input->path);
    (*run)->format = format->title;
    struct error *damage = NULL;
    input->damage = options->salvage ? &damage : NULL;
    struct error *error = format->read(input, options, *run);
    input->damage = NULL;
    if (damage)
        import_damage(*run, -1, damage);
    if (error)
        run_free(run);
    return error;
}

static struct error *open_named(struct input *input, const char *path)
{
    struct error *error = input_open(input, path);
    if (!error || input->fd >= 0)
        return error;
    AUTO_FREE char *cause = error->message;
    error->message = format_string("%s; name a directory that `stave run` wrote, or another tool's "
                                   "profile or trace",
                                   cause);
    return error;
}

static struct error *read_run(const char *path, const struct read_options *options,
                              struct run **run)
{
    AUTO_FREE char *latest = NULL;
    if (!path)
        TRY(run_find_latest(&latest));
    path = path ? path : latest;
    AUTO_INPUT input;
    TRY(open_named(&input, path));
    AUTO_FREE char *main_file = input.is_directory ? NULL : main_file_of(&input);
    if (main_file) {
        input_close(&input);
        TRY(open_named(&input, main_file));
    }
    if (pack_recognises(&input))
        return pack_read(&input, options, run);
    AUTO_FREE char *inner = run_inside(path);
    /* An export may have been put inside the run that it came from. */
    AUTO_FREE char *job_file = format_string("%s/" STORE_JOB_FILE, path);
    const struct format *format =
        inner || store_is_job_file(job_file) ? NULL : recognise(&input, options->events);
    if (format)
        return format_read(format, &input, options, run);
    struct loading loading = {options->salvage, options->keep_clocks, options->only_reported,
                              options->events,  options->helpers,     options->counted};
    return input.is_directory ? run_load_directory(path, &loading, run) : refuse_file(&input);
}

struct error *run_open(const char *path, const struct read_options *options, struct run **run)
{
    TRY(read_run(path, options, run));
    (*run)->clocks_settled = options->keep_clocks;
    if (options->events && !options->for_analysis) {
        struct matched *matched = clocks_repair(*run, &TRANSPORT_ALONE);
        matched_free(&matched);
    }
    return NULL;
}
