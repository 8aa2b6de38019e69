#include "attach/census.h"

#include "base/proc.h"
#include "base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_list list_numbers(const char *path)
{
    pid_list numbers = {0};
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (isdigit((unsigned char)*entry->d_name))
            ARRAY_PUSH(numbers, (int)strtol(entry->d_name, NULL, 10));
    if (directory)
        closedir(directory);
    return numbers;
}

static pid_list list_processes(void)
{
    return list_numbers("/proc");
}

pid_list list_threads(int pid)
{
    AUTO_FREE char *path = format_string("/proc/%d/task", pid);
    return list_numbers(path);
}

static char **read_parts(int pid, const char *name, char separator, struct arena *arena)
{
    AUTO_FREE char *path = format_string("/proc/%d/%s", pid, name);
    AUTO_FREE char *part = NULL;
    AUTO_ARRAY(char *) parts = {0};
    FILE *file = fopen(path, "re");
    for (size_t capacity = 0; file && getdelim(&part, &capacity, separator, file) > 0;)
        ARRAY_PUSH(parts, arena_copy(arena, part));
    if (file)
        fclose(file);
    char **result = arena_allocate(arena, (parts.count + 1) * sizeof *result);
    return parts.count ? memcpy(result, parts.items, parts.count * sizeof *result) : result;
}

char **read_words(int pid, const char *name, struct arena *arena)
{
    return read_parts(pid, name, '\0', arena);
}

char *read_status(int id, const char *name)
{
    CLEANUP(arena_free) struct arena arena = {0};
    for (char **line = read_parts(id, "status", '\n', &arena); *line; line++) {
        const char *rest = text_after(*line, name), *value = rest ? text_after(rest, ":\t") : NULL;
        if (value)
            return format_string("%.*s", (int)strcspn(value, "\n"), value);
    }
    return NULL;
}

bool read_queued_ns(int pid, int thread_id, uint64_t *queued_ns)
{
    AUTO_FREE char *name = format_string("task/%d/schedstat", thread_id);
    char counts[96];
    uint64_t waited, turns; /* all 0 if the kernel keeps none */
    if (!proc_read(pid, name, counts, sizeof counts) ||
        sscanf(counts, "%*s %" SCNu64 " %" SCNu64, &waited, &turns) != 2 || !turns)
        return false;
    *queued_ns = waited;
    return true;
}

void census_add(struct census *census, int pid)
{
    *map_put(&census->wanted, &pid, sizeof pid) = true;
}

static bool is_own(int pid)
{
    AUTO_FREE char *path = format_string("/proc/%d", pid);
    struct stat status;
    return !stat(path, &status) && status.st_uid == geteuid();
}

static bool is_wanted(const struct census *census, int pid)
{
    struct proc_status status;
    if (pid == getpid() || !proc_status(pid, &status) || status.parent == getpid())
        return false;
    if (census->whole_user)
        return is_own(pid);
    uint32_t known;
    while ((known = map_get(&census->wanted, &status.parent, sizeof status.parent)) == MAP_ABSENT)
        if (!proc_status(status.parent, &status))
            return false;
    return known;
}

pid_list census_take(struct census *census)
{
    AUTO_FREE pid_list all = list_processes();
    pid_list newcomers = {0};
    struct map wanted = {0};
    ARRAY_EACH (pid, all) {
        uint32_t known = map_get(&census->wanted, pid, sizeof *pid);
        /* A batch system starts a job as root, which then becomes the user. */
        if (known == MAP_ABSENT || (!known && census->whole_user && is_own(*pid))) {
            known = is_wanted(census, *pid);
            if (known)
                ARRAY_PUSH(newcomers, *pid);
        }
        *map_put(&wanted, pid, sizeof *pid) = known;
    }
    map_free(&census->wanted);
    census->wanted = wanted;
    return newcomers;
}
