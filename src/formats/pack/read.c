#include "formats/pack/pack.h"

#include "base/scratch.h"
#include "base/text.h"
#include "formats/cube/container.h"
#include "model/load.h"
#include "store/watch.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool pack_takes(const char *name)
{
    static const char *const patterns[] = {STORE_JOB_FILE, STORE_NAMES_FILE, "*" STORE_SUFFIX,
                                           STORE_ENGINES_DIRECTORY "/*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], name, FNM_PATHNAME | FNM_PERIOD))
            return true;
    return false;
}

bool pack_recognises(const struct input *input)
{
    return !input->is_directory && is_tar_header(input->head, input->head_size) &&
           !strcmp(input->head, PACK_MARK);
}

struct unpacking {
    struct source source;
    char block[1 << 16];
    bool is_newer;
};

static la_ssize_t take_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    struct unpacking *unpacking = context;
    *block = unpacking->block;
    return (la_ssize_t)source_read(&unpacking->source, unpacking->block, sizeof unpacking->block);
}

static struct error *failure_of(struct archive *archive, const char *member)
{
    return error_new("%s: %s", member, archive_errno(archive) == ENOSPC ? "there is no room to unpack it; set TMPDIR"
                                       : archive_error_string(archive) ?: "it is damaged");
}

static struct error *extract(struct archive *archive, const char *directory, const char *name)
{
    AUTO_FREE char *path = format_string("%s/%s", directory, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_new("cannot unpack %s: %s", name, strerror(errno));
    struct error *error = archive_read_data_into_fd(archive, fd) ? failure_of(archive, name) : NULL;
    if (close(fd) && !error)
        error = error_new("cannot unpack %s: %s", name, strerror(errno));
    return error;
}

static struct error *extract_all(struct archive *archive, struct unpacking *unpacking,
                                 const char *directory)
{
    struct archive_entry *entry;
    char version[16] = "";
    if (archive_read_support_format_tar(archive) ||
        archive_read_open(archive, unpacking, NULL, take_block, NULL) ||
        archive_read_next_header(archive, &entry) ||
        archive_read_data(archive, version, sizeof version - 1) < 0)
        return failure_of(archive, PACK_MARK);
    unpacking->is_newer = strtol(version, NULL, 10) > strtol(PACK_VERSION, NULL, 10);
    if (unpacking->is_newer)
        return error_new("a newer Stave has packed it; use that");
    if (strcmp(version, PACK_VERSION) != 0)
        return error_new(PACK_MARK ": it is damaged");
    AUTO_FREE char *engines = format_string("%s/" STORE_ENGINES_DIRECTORY, directory);
    for (int status; (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        const char *name = status ? NULL : archive_entry_pathname(entry);
        if (!name)
            return failure_of(archive, "a member's header");
        if (archive_entry_filetype(entry) != AE_IFREG || !pack_takes(name))
            continue;
        if (strchr(name, '/'))
            mkdir(engines, 0700);
        TRY(extract(archive, directory, name));
    }
    return NULL;
}

/* After an error, the run has a data directory only if there is something to salvage. */
static struct error *unpack(struct input *input, struct run *run)
{
    TRY(input_drain(input));
    TRY(error_wrap(
        draft_create(&run->unpacked, scratch_directory(), DRAFT_DIRECTORY | DRAFT_PRIVATE),
        "cannot unpack into TMPDIR"));
    run->data_directory = run->unpacked.path;
    AUTO_FREE struct unpacking *unpacking = allocate(1, sizeof *unpacking);
    source_open(&unpacking->source, input);
    struct archive *archive = archive_read_new();
    struct error *error =
        error_wrap(extract_all(archive, unpacking, run->data_directory), input->path);
    archive_read_free(archive);
    if (unpacking->is_newer)
        run->data_directory = NULL;
    /* The checksum comes last. */
    while (!error && source_read(&unpacking->source, unpacking->block, sizeof unpacking->block))
        continue;
    struct error *cause = source_end(&unpacking->source);
    source_close(&unpacking->source);
    error_free(cause ? error : NULL);
    return cause ? cause : error;
}

struct error *pack_read(struct input *input, const struct read_options *options, struct run **run)
{
    *run = run_new();
    (*run)->directory = arena_copy(&(*run)->arena, input->path);
    struct error *error = unpack(input, *run);
    if (error && (!options->salvage || !(*run)->data_directory)) {
        run_free(run);
        return error;
    }
    if (error)
        run_problem(*run, "damaged_file", -1, "%s; what follows is missing", error->message);
    error_free(error);
    AUTO_FREE char *place = format_string("%s", (*run)->data_directory);
    error = run_load_files(run, &(struct loading){options->salvage, options->keep_clocks});
    /* The user knows the pack, and not the place where it was unpacked. */
    AUTO_FREE char *message = error && text_after(error->message, place) ? error->message : NULL;
    if (message)
        error->message = format_string("%s%s", input->path, message + strlen(place));
    return error;
}
