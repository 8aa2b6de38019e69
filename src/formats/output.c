/* Puts what a format writes in its place: whole, or not at all. */
#include "base/draft.h"
#include "base/libraries.h"
#include "base/progress.h"
#include "base/renames.h"
#include "base/scratch.h"
#include "base/text.h"
#include "formats/format.h"
#include "store/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct job {
    const struct run *const *runs;
    size_t run_count;
    const struct format *format;
    bool replace;
};

struct names {
    ARRAY(const char *) list;
    struct arena arena;
};

static void names_free(struct names *names)
{
    free(names->list.items);
    arena_free(&names->arena);
}

static void list_entries(struct names *names, const char *directory, const char *pattern)
{
    DIR *entries = opendir(directory);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (!fnmatch(pattern, entry->d_name, FNM_EXTMATCH | FNM_PERIOD))
            ARRAY_PUSH(names->list, arena_copy(&names->arena, entry->d_name));
    if (entries)
        closedir(entries);
}

static char *parent_of(const char *path)
{
    AUTO_FREE char *copy = format_string("%s", path);
    return format_string("%s", dirname(copy));
}

/* Whether one of the two is the other, or lies within it. */
static bool overlap(const char *first, const char *second)
{
    AUTO_FREE char *a = realpath(first, NULL), *b = realpath(second, NULL);
    const char *rest = !a || !b                ? NULL
                       : strlen(a) > strlen(b) ? text_after(a, b)
                                               : text_after(b, a);
    return rest && (!*rest || *rest == '/');
}

/* An input is often more than the file that was named: a trace's events lie beside its anchor. */
static bool is_input(const struct run *run, const char *path)
{
    if (!run->format)
        return store_is_run_file(path) || (run->unpacked.path && overlap(run->directory, path));
    const struct format *const *format = formats;
    while (*format && strcmp((*format)->title, run->format) != 0)
        format++;
    CLEANUP(names_free) struct names parts = {0};
    AUTO_FREE char *place = parent_of(run->directory);
    if (*format && (*format)->entries &&
        !fnmatch((*format)->entries, text_base_name(run->directory), FNM_EXTMATCH))
        list_entries(&parts, place, (*format)->entries);
    ARRAY_EACH (part, parts.list)
        if (overlap(arena_format(&parts.arena, "%s/%s", place, *part), path))
            return true;
    for (size_t i = 0; *format && i < MOST_SIDE_FILES && (*format)->companions[i]; i++) {
        AUTO_FREE char *companion = companion_path(*format, run->directory, i);
        if (overlap(companion, path))
            return true;
    }
    struct stat in, out;
    if (!strcmp(run->directory, STANDARD_INPUT) && !fstat(STDIN_FILENO, &in) && !stat(path, &out))
        return in.st_dev == out.st_dev && in.st_ino == out.st_ino;
    return overlap(run->directory, path);
}

static struct error *may_replace(const struct job *job, const char *path)
{
    for (size_t i = 0; i < job->run_count; i++)
        if (is_input(job->runs[i], path))
            return error_new("%s is part of the input; choose another output with -o", path);
    if (store_is_run_file(path))
        return error_new("%s is part of a run; choose another output with -o", path);
    return job->replace
               ? NULL
               : error_new("%s exists; add --force to replace it, or choose another output "
                           "with -o",
                           path);
}

/* A folder of the user's own may happen to have the name of one that the format writes. */
static struct error *check_members(const struct format *format, const char *folder)
{
    AUTO_FREE char *pattern = format_string("!(.|..|%s)", format->members);
    DIR *entries = opendir(folder);
    struct error *error = NULL;
    for (const struct dirent *entry; !error && entries && (entry = readdir(entries));)
        if (!fnmatch(pattern, entry->d_name, FNM_EXTMATCH))
            error = error_new("%s is in the way, and holds %s, which is no part of an earlier "
                              "output; choose another output with -o",
                              folder, entry->d_name);
    if (entries)
        closedir(entries);
    return error;
}

static struct error *cannot_write(const char *path, struct error *cause)
{
    AUTO_FREE char *context = format_string("cannot write %s", path);
    return error_wrap(cause, context);
}

static struct error *write_draft(const struct job *job, const char *directory, const char *path,
                                 struct draft *draft)
{
    TRY(cannot_write(path, draft_create(draft, directory, DRAFT_DIRECTORY)));
    return cannot_write(path, job->format->write(job->runs[0], draft->path));
}

static void add_entries(struct renames *renames, const struct names *names, const char *from,
                        const char *to)
{
    ARRAY_EACH (name, names->list)
        renames_add(renames, arena_format(&renames->paths, "%s/%s", from, *name),
                    arena_format(&renames->paths, "%s/%s", to, *name));
}

static struct error *write_into(const struct job *job, const char *directory)
{
    const struct format *format = job->format;
    CLEANUP(names_free) struct names earlier = {0}, written = {0};
    list_entries(&earlier, directory, format->entries);
    ARRAY_EACH (name, earlier.list)
        TRY(check_members(format, arena_format(&written.arena, "%s/%s", directory, *name)));
    ARRAY_EACH (name, earlier.list)
        TRY(may_replace(job, arena_format(&written.arena, "%s/%s", directory, *name)));
    AUTO_DRAFT draft = {0}, aside = {0};
    TRY(write_draft(job, directory, directory, &draft));
    TRY(cannot_write(directory, draft_create(&aside, directory, DRAFT_DIRECTORY | DRAFT_PRIVATE)));
    list_entries(&written, draft.path, format->entries);
    AUTO_RENAMES renames = {0};
    add_entries(&renames, &earlier, directory, aside.path);
    add_entries(&renames, &written, draft.path, directory);
    return cannot_write(directory, renames_apply(&renames));
}

/* For a format that is not written from front to back. */
static struct error *print_copy(const struct job *job, struct sink *out)
{
    AUTO_DRAFT draft = {0};
    TRY(draft_create(&draft, scratch_directory(), DRAFT_PRIVATE));
    TRY(job->format->write(job->runs[0], draft.path));
    AUTO_INPUT written;
    TRY(input_open(&written, draft.path));
    AUTO_SOURCE source;
    source_open(&source, &written);
    source.is_quiet = true;
    char bytes[1 << 16];
    for (size_t size; (size = source_read(&source, bytes, sizeof bytes));)
        sink_bytes(out, bytes, size);
    return source_end(&source);
}

static enum packing packing_for(const struct format *format, const char *path)
{
    enum packing packing;
    name_unpacked(path, &packing);
    return packing == PACKING_NONE ? format->packing : packing;
}

static struct error *print(const struct job *job, const char *path, struct sink *sinks,
                           size_t count)
{
    const struct format *format = job->format;
    struct error *error = format->write   ? print_copy(job, sinks)
                          : format->print ? format->print(job->runs[0], sinks)
                                          : format->print_runs(job->runs, job->run_count, sinks);
    for (size_t i = 0; i < count; i++) {
        struct error *failure = sink_finish(&sinks[i]);
        error_free(error ? failure : NULL);
        error = error ? error : failure;
    }
    return cannot_write(path, error);
}

/* For standard output, a pipe or a device, none of which a rename may replace. */
static struct error *write_through(const struct job *job, const char *path)
{
    bool is_stdout = !strcmp(path, "-");
    if (job->format->companions[0])
        return error_new(
            "%s is written as several files, which %s cannot take; name a file with -o",
            job->format->title, is_stdout ? "standard output" : path);
    struct sink out = {0};
    sink_start(&out, is_stdout ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC),
               packing_for(job->format, path));
    return print(job, path, &out, 1);
}

char *companion_path(const struct format *format, const char *path, size_t companion)
{
    size_t length = name_unpacked(path, NULL), ending = strlen(format->suffix);
    if (length > ending && !strncasecmp(path + length - ending, format->suffix, ending))
        length -= ending;
    return format_string("%.*s%s", (int)length, path, format->companions[companion]);
}

/* Files that are written together, each under a passing name beside its target. */
struct files {
    char *targets[1 + MOST_SIDE_FILES];
    struct draft drafts[1 + MOST_SIDE_FILES], asides[1 + MOST_SIDE_FILES];
    size_t count;
};

static void files_free(struct files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        draft_discard(&files->drafts[i]);
        draft_discard(&files->asides[i]);
        free(files->targets[i]);
    }
}

static struct error *add_file(struct files *files, const struct job *job, const char *path)
{
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && !S_ISREG(status.st_mode))
        return error_new("%s is in the way; choose another output with -o", path);
    if (exists && status.st_size)
        TRY(may_replace(job, path));
    char *target = exists ? realpath(path, NULL) : NULL;
    target = files->targets[files->count++] = target ? target : format_string("%s", path);
    AUTO_FREE char *directory = parent_of(target);
    /* The main file is replaced last, so only an earlier companion may have to be put back. */
    if (exists && files->count > 1)
        TRY(cannot_write(path, draft_create(&files->asides[files->count - 1], directory, 0)));
    return cannot_write(path, draft_create(&files->drafts[files->count - 1], directory, 0));
}

static struct error *write_files(const struct job *job, const char *path)
{
    const struct format *format = job->format;
    CLEANUP(files_free) struct files files = {0};
    TRY(add_file(&files, job, path));
    for (size_t i = 0; i < MOST_SIDE_FILES && format->companions[i]; i++) {
        AUTO_FREE char *companion = companion_path(format, path, i);
        TRY(add_file(&files, job, companion));
    }
    enum packing packing = packing_for(format, path);
    if (format->write && packing == PACKING_NONE) {
        TRY(cannot_write(path, format->write(job->runs[0], files.drafts[0].path)));
    } else {
        struct sink sinks[1 + MOST_SIDE_FILES] = {0};
        for (size_t i = 0; i < files.count; i++)
            sink_start(&sinks[i], open(files.drafts[i].path, O_WRONLY | O_CLOEXEC),
                       i ? PACKING_NONE : packing);
        TRY(print(job, path, sinks, files.count));
    }
    AUTO_RENAMES renames = {0};
    for (size_t i = files.count; i--;) {
        if (files.asides[i].path)
            renames_add(&renames, files.targets[i], files.asides[i].path);
        renames_add(&renames, files.drafts[i].path, files.targets[i]);
    }
    return cannot_write(path, renames_apply(&renames));
}

static struct error *write_job(const struct job *job, const char *path)
{
    const struct format *format = job->format;
    struct stat status;
    bool is_stdout = !strcmp(path, "-"), exists = !is_stdout && !stat(path, &status);
    bool is_directory = exists && S_ISDIR(status.st_mode);
    if (format->is_directory && is_directory)
        return write_into(job, path);
    if (format->is_directory && (exists || is_stdout))
        return error_new("%s is written as a directory, and %s is none; choose another output with "
                         "-o",
                         format->title, is_stdout ? "standard output" : path);
    if (is_directory)
        return error_new("%s is a directory, and %s is written as a file; try -o %s/profile%s",
                         path, format->title, path, format->suffix);
    if (!format->is_directory && packing_for(format, path) == PACKING_ZSTD)
        TRY(library_require(LIBRARY_ZSTD));
    if (is_stdout || (exists && !S_ISREG(status.st_mode)))
        return write_through(job, path);
    if (!format->is_directory)
        return write_files(job, path);
    AUTO_FREE char *directory = parent_of(path);
    AUTO_DRAFT draft = {0};
    TRY(write_draft(job, directory, path, &draft));
    return rename(draft.path, path) ? error_new("cannot write %s: %s", path, strerror(errno))
                                    : NULL;
}

struct error *runs_write(const struct run *const *runs, size_t count, const struct format *format,
                         const char *path, bool replace)
{
    void (*before)(int) = signal(SIGXFSZ, SIG_IGN);
    struct error *error = write_job(&(struct job){runs, count, format, replace}, path);
    signal(SIGXFSZ, before);
    progress_end();
    return error;
}

struct error *run_write(const struct run *run, const struct format *format, const char *path,
                        bool replace)
{
    return runs_write(&run, 1, format, path, replace);
}
