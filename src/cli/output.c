#include "cli/output.h"

#include "base/draft.h"
#include "base/launcher.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/format.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct error *views_parse(const char *choices, const char *list, unsigned *views)
{
    AUTO_FREE char *names = format_string("%s", list ? list : "");
    char *rest = NULL;
    for (const char *name = strtok_r(names, ", ", &rest); name;
         name = strtok_r(NULL, ", ", &rest)) {
        int view;
        TRY(error_wrap(options_choose(choices, name, &view), "--view"));
        *views |= 1U << view;
    }
    return NULL;
}

int output_format_of(int given, const char *name)
{
    const char *ending = name ? strrchr(name, '.') : NULL;
    int format = given;
    if (given == FORMAT_UNSET && ending)
        error_free(options_choose(OUTPUT_FORMATS, ending + 1, &format));
    return format == FORMAT_UNSET ? FORMAT_TEXT : format;
}

#ifndef STATX_ATTR_MOUNT_ROOT
#define STATX_ATTR_MOUNT_ROOT 0x2000 /* since Linux 5.8 */
#endif

/* The file that is being written, and where it goes when it is whole. */
static struct draft draft;
static char *target;

static void discard_draft(void)
{
    draft_discard(&draft);
    free(target);
    target = NULL;
}

/* Null if only writing in place will do: for a device, a pipe or a descriptor's name, for a file
 * with several names or that is mounted by itself, and where the directory takes no new file. */
static char *file_to_replace(const char *name, const struct stat *earlier)
{
    if (text_after(name, "/dev/std") || text_after(name, "/dev/fd/") || text_after(name, "/proc/"))
        return NULL;
    struct stat link;
    if (!earlier)
        return lstat(name, &link) ? format_string("%s", name) : NULL;
    if (!S_ISREG(earlier->st_mode) || earlier->st_nlink > 1 || earlier->st_uid != geteuid() ||
        access(name, W_OK))
        return NULL;
    struct statx more = {0};
    statx(AT_FDCWD, name, 0, 0, &more);
    return more.stx_attributes & STATX_ATTR_MOUNT_ROOT ? NULL : realpath(name, NULL);
}

static struct error *open_file(const char *name, const struct stat *earlier, FILE **out)
{
    target = file_to_replace(name, earlier);
    AUTO_FREE char *copy = format_string("%s", target ? target : name);
    const char *directory = dirname(copy);
    /* Some networks' drivers do not bear a fork in a rank. */
    unsigned flags =
        (launcher_seat(environ).rank >= 0 ? DRAFT_UNWATCHED : 0) | (earlier ? DRAFT_PRIVATE : 0);
    if (target && !access(directory, W_OK)) {
        TRY(draft_create(&draft, directory, flags));
        atexit(discard_draft);
    }
    *out = fopen(draft.path ? draft.path : name, "we");
    if (*out && draft.path && earlier) {
        bool has_group = !fchown(fileno(*out), (uid_t)-1, earlier->st_gid);
        fchmod(fileno(*out), earlier->st_mode & (has_group ? 0777 : 0707));
    }
    return *out ? NULL : error_new("%s", strerror(errno));
}

struct error *output_open(const char *name, FILE **out)
{
    *out = stdout;
    if (!name || !strcmp(name, "-"))
        return NULL;
    struct stat status;
    bool exists = !stat(name, &status);
    if (exists && S_ISREG(status.st_mode) && is_measurement(name))
        return error_new("%s is part of a run; give -o another file", name);
    AUTO_FREE char *context = format_string("cannot write %s", name);
    return error_wrap(open_file(name, exists ? &status : NULL, out), context);
}

struct error *output_close(const char *name, FILE *out)
{
    bool failed = ferror(out);
    failed |= (out == stdout ? fflush(out) : fclose(out)) != 0;
    struct error *error =
        failed || (draft.path && rename(draft.path, target))
            ? error_new("cannot write %s: %s", name ? name : "the report", strerror(errno))
            : NULL;
    discard_draft();
    return error;
}
