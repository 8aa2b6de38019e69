#include "cli/instrumenting.h"

#include "base/text.h"
#include "cli/installation.h"
#include "cli/program.h"

#include <string.h>

static bool is_any(const char *word, const char *const *list)
{
    for (; *list; list++)
        if (!strcmp(word, *list))
            return true;
    return false;
}

char *const *compiler_in(char *const *words)
{
    static const char *const caches[] = {"ccache", "sccache", "distcc", NULL};
    return words + (words[1] && is_any(text_base_name(words[0]), caches));
}

bool is_compiler_input(char *const *word)
{
    static const char *const takes_value[] = {"-I",  "-L",  "-D",       "-U",       "-o",
                                              "-x",  "-J",  "-isystem", "-include", "-MF",
                                              "-MT", "-MQ", NULL};
    return (word[0][0] != '-' || !word[0][1]) && !is_any(word[-1], takes_value);
}

struct compile_request compile_request_of(char *const *words)
{
    static const char *const stops_early[] = {
        "-c", "-S",  "-E",     "-M",   "-MM",    "-fsyntax-only",
        "-r", "-dc", "-dlink", "-ptx", "-cubin", NULL};
    static const char *const headers[] = {".h", ".hh", ".hpp", ".hxx", NULL};
    struct compile_request request = {.links = true};
    bool only_headers = true;
    for (char *const *argument = compiler_in(words) + 1; *argument; argument++) {
        const char *word = *argument, *suffix = strrchr(word, '.');
        if (is_compiler_input(argument)) {
            request.has_input = true;
            only_headers &= suffix && is_any(suffix, headers);
        }
        request.links &= !is_any(word, stops_early) && !text_after(word, "c-header") &&
                         !text_after(word, "c++-header");
        request.chose_debug_level |=
            text_after(word, "-g") && !text_after(word, "-gcc") && !text_after(word, "-gencode");
        request.only_preprocesses |=
            !strcmp(word, "-E") || !strcmp(word, "-M") || !strcmp(word, "-MM");
        request.uses_counters |= !strcmp(word, "-lstave-counters");
        request.is_32_bit |= !strcmp(word, "-m32") || !strcmp(word, "-mx32");
    }
    request.links &= !only_headers;
    return request;
}

#ifdef __x86_64__
/* Not -pg, which gives no probes with -flto and writes gmon.out. Partial inlining would split a
 * function in two, and count its visits twice. Folding would give one function's to its twin. */
static const char *const gcc_probes[] = {"-fprofile", "-mfentry", "-minstrument-return=call",
                                         "-fno-partial-inlining", "-fno-ipa-icf"};
#else
/* These come before inlining and cannot be retired, so the system's headers get none. A function
 * that is split, or that jumps to its last hook, would call the two from different frames. */
static const char *const gcc_probes[] = {
    "-finstrument-functions",
    "-finstrument-functions-exclude-file-list=/usr/include/,/include/c++/,/lib/gcc",
    "-fno-partial-inlining", "-fno-optimize-sibling-calls"};
#endif

static struct error *add_probes(struct command_line *line, enum compiler_family family)
{
    if (family == COMPILER_GCC || family == COMPILER_NVCC) {
        for (size_t i = 0; i < COUNT_OF(gcc_probes); i++)
            command_line_add(line, gcc_probes[i]);
        return command_line_add_installed(line, "-Wa,", INSTALLED_HOOKS_SOURCE);
    }
    if (family != COMPILER_CLANG) {
        command_line_add(line, "-finstrument-functions");
        return NULL;
    }
    command_line_add(line, "-finstrument-functions-after-inlining");
    command_line_add(line,
                     "-fno-omit-frame-pointer"); /* tells which frames an exception has left */
    command_line_add(line, "-include");
    return command_line_add_installed(line, "", INSTALLED_HOOKS_HEADER);
}

struct error *instrument_compiling(struct command_line *line, enum compiler_family family,
                                   const struct compile_request *request, bool probes)
{
    if (family == COMPILER_CLANG)
        command_line_add(line, "-Qunused-arguments");
    if (family == COMPILER_NVCC)
        command_line_add(line, "-forward-unknown-to-host-compiler");
    TRY(command_line_add_installed(line, "-I", INSTALLED_INCLUDES));
    TRY(command_line_add_installed(line, "-I",
                                   INSTALLED_INCLUDES "/stave")); /* for the Fortran module */
    command_line_add(line, "-DSTAVE_ENABLED=1");
    if (!request->chose_debug_level)
        command_line_add(line, "-g");
    return probes && !request->only_preprocesses ? add_probes(line, family) : NULL;
}

struct error *instrument_linking(struct command_line *line, const struct compile_request *request)
{
    if (request->uses_counters) {
        TRY(command_line_add_installed(line, "-L", INSTALLED_LIBRARIES));
        TRY(command_line_add_installed(line, "-Wl,-rpath,", INSTALLED_LIBRARIES));
    }
    command_line_add(line, "-Wl,--wrap=__cxa_begin_catch,--wrap=longjmp,--wrap=_longjmp,--wrap="
                           "siglongjmp,--wrap=__longjmp_chk");
    return command_line_add_installed(line, "-Wl,", INSTALLED_STUBS);
}

struct error *instrument_command(struct command_line *line, char *const *words, bool probes)
{
    const char *compiler = *compiler_in(words);
    AUTO_FREE char *path = program_find(compiler);
    if (!path)
        return error_new(
            "compiler not found: %s; name the compiler first, as in: stave cc mpicc -O2 app.c",
            compiler);
    struct compile_request request = compile_request_of(words);
    if (request.is_32_bit)
        return error_new("Stave measures 64-bit programs only; leave out -m32");
    /* With -pipe the assembler would read the hooks, and not the compiler's output. */
    for (; *words; words++)
        if (strcmp(*words, "-pipe") != 0)
            command_line_add(line, *words);
    /* A question such as --version must not become a link. */
    if (request.has_input)
        TRY(instrument_compiling(line, compiler_family_remembered(path), &request, probes));
    return request.has_input && request.links ? instrument_linking(line, &request) : NULL;
}
