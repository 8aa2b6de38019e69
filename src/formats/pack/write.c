#include "formats/pack/pack.h"

#include "base/progress.h"
#include "base/scratch.h"
#include "base/text.h"
#include "model/load.h"
#include "store/watch.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct listing {
    ARRAY(const char *) names;
    struct arena strings;
};

static void listing_free(struct listing *members)
{
    free(members->names.items);
    arena_free(&members->strings);
}

static struct error *list_folder(struct listing *members, const char *directory, const char *folder)
{
    struct dirent **entries;
    int count = scandir(arena_format(&members->strings, "%s/%s", directory, folder), &entries, NULL,
                        versionsort);
    if (count < 0)
        return *folder && errno == ENOENT
                   ? NULL
                   : error_new("cannot read %s/%s: %s", directory, folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = arena_format(&members->strings, "%s%s", folder, entries[i]->d_name);
        if (pack_takes(name))
            ARRAY_PUSH(members->names, name);
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

/* The small files come first, so that a pack which is cut short still has its names. */
static struct error *list_members(struct listing *members, const char *directory)
{
    TRY(list_folder(members, directory, STORE_ENGINES_DIRECTORY "/"));
    TRY(list_folder(members, directory, ""));
    size_t small = 0;
    for (size_t i = 0; i < members->names.count; i++) {
        const char **names = members->names.items, *name = names[i];
        if (strchr(name, '.'))
            continue;
        memmove(names + small + 1, names + small, (i - small) * sizeof *names);
        names[small++] = name;
    }
    return NULL;
}

static struct error *link_part(const char *part, const char *into, char job[32])
{
    AUTO_FREE char *inner = run_inside(part), *directory = realpath(inner ? inner : part, NULL);
    CLEANUP(listing_free) struct listing members = {0};
    char own_job[32] = "";
    if (directory)
        text_read_file(arena_format(&members.strings, "%s/" STORE_JOB_FILE, directory), own_job,
                       sizeof STORE_JOB_MAGIC + 16);
    if (!text_after(own_job, STORE_JOB_MAGIC))
        return error_new("%s is not a directory that `stave run` wrote", part);
    if (*job && strcmp(job, own_job) != 0)
        return error_new(
            "%s belongs to another job than the directories before it; pack each job by itself",
            part);
    memcpy(job, own_job, sizeof own_job);
    TRY(list_members(&members, directory));
    ARRAY_EACH (name, members.names) {
        bool is_shared = !strcmp(*name, STORE_JOB_FILE) || !strcmp(*name, STORE_NAMES_FILE);
        if (symlink(arena_format(&members.strings, "%s/%s", directory, *name),
                    arena_format(&members.strings, "%s/%s", into, *name)) &&
            !(is_shared && errno == EEXIST))
            return error_new("cannot take %s/%s: %s", part, *name,
                             errno == EEXIST ? "another directory has that node's file too"
                                             : strerror(errno));
    }
    return NULL;
}

static struct error *link_parts(char *const *directories, struct run *run)
{
    TRY(error_wrap(
        draft_create(&run->unpacked, scratch_directory(), DRAFT_DIRECTORY | DRAFT_PRIVATE),
        "cannot gather in TMPDIR"));
    run->data_directory = run->unpacked.path;
    mkdir(arena_format(&run->arena, "%s/" STORE_ENGINES_DIRECTORY, run->data_directory), 0700);
    for (char job[32] = ""; *directories; directories++)
        TRY(link_part(*directories, run->data_directory, job));
    return NULL;
}

struct error *pack_gather(char *const *directories, struct run **run)
{
    *run = run_new();
    (*run)->directory = arena_copy(&(*run)->arena, *directories);
    struct error *error = link_parts(directories, *run);
    if (error)
        run_free(run);
    return error ? error : run_load_files(run, &(struct loading){.salvage = true});
}

static struct error *failure_of(struct archive *archive)
{
    return error_new("%s", archive_errno(archive) > 0 ? strerror(archive_errno(archive))
                                                      : archive_error_string(archive));
}

/* Owners and times stay out: they are no part of a run. */
static struct error *start_member(struct archive *archive, const char *name, off_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, size);
    int status = archive_write_header(archive, entry);
    archive_entry_free(entry);
    return status < ARCHIVE_WARN ? failure_of(archive) : NULL;
}

static struct error *put_file(struct archive *archive, const char *name, const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct error *error = fd < 0 || fstat(fd, &status)
                              ? error_new("cannot read %s: %s", path, strerror(errno))
                              : start_member(archive, name, status.st_size);
    char block[1 << 16];
    for (ssize_t size; !error && (size = read(fd, block, sizeof block));)
        error = size < 0 ? error_new("cannot read %s: %s", path, strerror(errno))
                : archive_write_data(archive, block, (size_t)size) != size ? failure_of(archive)
                                                                           : NULL;
    if (fd >= 0)
        close(fd);
    return error;
}

static la_ssize_t put_block(struct archive *archive, void *out, const void *bytes, size_t size)
{
    (void)archive;
    sink_bytes(out, bytes, size);
    return (la_ssize_t)size;
}

static struct error *put_members(struct archive *archive, const char *directory, struct sink *out)
{
    CLEANUP(listing_free) struct listing members = {0};
    TRY(list_members(&members, directory));
    if (archive_write_set_format_pax_restricted(archive) ||
        archive_write_open(archive, out, NULL, put_block, NULL))
        return failure_of(archive);
    TRY(start_member(archive, PACK_MARK, strlen(PACK_VERSION)));
    if (archive_write_data(archive, PACK_VERSION, strlen(PACK_VERSION)) < 0)
        return failure_of(archive);
    progress_start("Packing", members.names.count);
    ARRAY_EACH (name, members.names) {
        TRY(put_file(archive, *name, arena_format(&members.strings, "%s/%s", directory, *name)));
        progress_add(1);
    }
    return archive_write_close(archive) ? failure_of(archive) : NULL;
}

static struct error *print_pack(const struct run *run, struct sink *out)
{
    struct archive *archive = archive_write_new();
    struct error *error = put_members(archive, run->data_directory, out);
    archive_write_free(archive);
    return error;
}

const struct format pack_format = {.name = "pack",
                                   .title = "a pack",
                                   .suffix = PACK_SUFFIX,
                                   .packing = PACKING_ZSTD,
                                   .print = print_pack};
