#include "base/memory.h"
#include "base/unicode.h"
#include "cli/allocator.h"
#include "cli/command.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

static void print_overview(FILE *out)
{
    fputs("Stave measures parallel programs and says why they are slow.\n\nUsage: stave COMMAND "
          "[OPTIONS]\n\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n  stave run mpirun -n 4 ./app\n  stave report\n\n`stave COMMAND --help` "
          "tells more, and `stave --version` gives the version.\n",
          out);
}

static void print_help(const struct command *command)
{
    printf("%s.\n\nUsage: stave %s %s\n\n%s\n", command->summary, command->name, command->arguments,
           command->description);
    if (command->options->name)
        puts("\nOptions, and the variables that set them too:");
    options_print(command->options, stdout);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (!strcmp(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static struct error *refuse_command(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (options_resembles(name, commands[i]->name))
            return error_new("unknown command '%s'; did you mean '%s'?", name, commands[i]->name);
    return error_new("unknown command '%s'; `stave --help` lists the commands, and `stave run "
                     "PROGRAM` measures a program",
                     name);
}

static struct error *dispatch(char **words, int *status)
{
    bool help = !strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    if (!strcmp(words[0], "--version")) {
        puts("stave " STAVE_VERSION);
        return NULL;
    }
    if (help && !words[1]) {
        print_overview(stdout);
        return NULL;
    }
    const struct command *command = find_command(words[help]);
    if (!command)
        return refuse_command(words[help]);
    struct parsed_options parsed = {.help = true};
    if (!help)
        TRY(options_parse(command->options, words + 1, command->runs_a_program, command->settings,
                          &parsed));
    if (!command->runs_a_program)
        signal(SIGXFSZ, SIG_IGN); /* so that the write fails, and is reported */
    if (!parsed.help)
        return command->execute(parsed.words, status);
    print_help(command);
    return NULL;
}

int main(int argc, char **argv)
{
    allocator_insist();
    /* Only for measuring and checking text; numbers and messages stay the same everywhere. */
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    int status = 0;
    struct error *error = dispatch(argv + 1, &status);
    if (!error && (fflush(stdout) || ferror(stdout)))
        error = error_new("cannot write to standard output: %s", strerror(errno));
    if (!error)
        return status;
    AUTO_FREE char *message = unicode_printable(error->message);
    fprintf(stderr, "stave: %s\n", message);
    error_free(error);
    return EXIT_USAGE;
}
