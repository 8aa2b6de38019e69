#include "cli/program.h"

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? format_string("%s", name) : NULL;
    const char *directories = getenv("PATH");
    for (const char *at = directories ? directories : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        char *path = format_string("%.*s%s%s", length, at, length ? "/" : "", name);
        if (is_executable(path))
            return path;
        free(path);
        if (!*(at += length))
            return NULL;
    }
}

/* Launchers look in the current directory too. */
static char *find_for_launcher(const char *name)
{
    char *path = program_find(name);
    return !path && is_executable(name) ? format_string("%s", name) : path;
}

/* Only values that could be mistaken for a program matter, as in `--map-by node`. */
static int values_after(const char *option)
{
    static const char *const one[] = {"map-by",
                                      "bind-to",
                                      "rank-by",
                                      "host",
                                      "hosts",
                                      "H",
                                      "x",
                                      "launcher",
                                      "launcher-exec",
                                      "bootstrap",
                                      "bootstrap-exec",
                                      "p",
                                      "partition",
                                      "J",
                                      "job-name",
                                      "w",
                                      "A",
                                      "C",
                                      "m",
                                      "o",
                                      "e",
                                      "wdir",
                                      "output-filename"};
    static const char *const two[] = {"mca", "gmca", "prtemca", "pmixmca", "genv", "env"};
    option += strspn(option, "-");
    for (size_t i = 0; i < COUNT_OF(one); i++)
        if (!strcmp(option, one[i]))
            return 1;
    for (size_t i = 0; i < COUNT_OF(two); i++)
        if (!strcmp(option, two[i]))
            return 2;
    return 0;
}

const char *program_subject(char *const *words)
{
    bool in_launcher = false;
    int skipped = 0;
    for (char *const *word = words; *word; word++) {
        if (skipped) {
            skipped--;
        } else if (**word == '-') {
            skipped = in_launcher ? values_after(*word) : 0;
        } else {
            AUTO_FREE char *path = find_for_launcher(*word);
            enum program_role role = program_role(*word);
            if (path && role != PROGRAM_MPI_LAUNCHER && role != PROGRAM_WRAPPER)
                return *word;
            if (path)
                in_launcher = role == PROGRAM_MPI_LAUNCHER;
        }
    }
    return words[0];
}

static struct error *check_elf(Elf *elf, const char *name)
{
    GElf_Ehdr header;
    size_t count = 0;
    if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count))
        return NULL; /* a script */
    if (header.e_machine != CPU_ELF_MACHINE)
        return error_new("%s is not an " CPU_NAME " program, so Stave cannot measure it", name);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            return NULL;
    }
    return error_new(
        "%s is statically linked, so Stave cannot be loaded into it; link it again without -static",
        name);
}

static struct error *check_preloadable(const char *name)
{
    AUTO_FREE char *path = find_for_launcher(name);
    /* A launcher need not be measured, and the loader itself takes preloads. */
    bool exempt = program_role(name) != PROGRAM_OTHER || (path && strstr(path, "/ld-linux"));
    int fd = path && !exempt ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    struct error *error = check_elf(elf, name);
    elf_end(elf);
    close(fd);
    return error;
}

struct error *program_check(char *const *words)
{
    const char *name = words[0];
    AUTO_FREE char *path = program_find(name);
    if (path)
        return check_preloadable(program_subject(words));
    if (!strchr(name, '/') && is_executable(name))
        return error_new("command not found: %s; for the one in this directory, write ./%s", name,
                         name);
    if (strchr(name, '/') && !access(name, F_OK))
        return error_new("%s is not an executable file; check the name, or its permissions", name);
    return error_new("command not found: %s; check the name, and that it is built or on your PATH",
                     name);
}

char *program_output(char *const *words)
{
    enum { LONGEST = 16384 };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    bool started = !posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    AUTO_BUFFER output = {0};
    char block[4096];
    for (ssize_t got; (got = read(ends[0], block, sizeof block)) > 0;)
        if (output.length < LONGEST)
            buffer_add(&output, "%.*s", (int)got, block);
    close(ends[0]);
    int status = 0;
    bool succeeded = started && waitpid(child, &status, 0) == child && !status;
    return succeeded ? format_string("%s", buffer_text(&output)) : NULL;
}

struct error *program_run(char *const *words, const char *output, int *wait_status)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output,
                                         O_WRONLY | O_CREAT | O_TRUNC, 0666);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    fflush(NULL);
    pid_t child;
    int failure = posix_spawnp(&child, words[0], &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (failure || waitpid(child, wait_status, 0) != child)
        return error_new("cannot run %s%s%s: %s", words[0], output ? " into " : "",
                         output ? output : "", strerror(failure ? failure : errno));
    return NULL;
}
