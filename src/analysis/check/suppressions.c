/* A rule is "KIND PLACE", both patterns. */
#include "analysis/check.h"

#include "analysis/check/state.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/streams/lines.h"
#include "model/names.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_RULES = 10000, LONGEST_RULE = 4096 };

#define SEPARATORS " \t:,;"
#define NO_BREAK_SPACE "\xc2\xa0"

static struct error *check_kind(const struct lines *lines, const char *pattern)
{
    const char *nearest = NULL;
    for (const struct fault_kind *kind = fault_kinds; kind->name; kind++) {
        if (!fnmatch(pattern, kind->name, FNM_CASEFOLD))
            return NULL;
        nearest = options_resembles(pattern, kind->name) ? kind->name : nearest;
    }
    return nearest ? lines_error(lines, "'%.60s' is no kind of problem; did you mean %s?", pattern,
                                 nearest)
                   : lines_error(lines,
                                 "'%.60s' is no kind of problem; a rule is like `resource_leak "
                                 "solver.c`, and a comment starts with #",
                                 pattern);
}

/* Without what a spreadsheet or a web page adds around it. */
static char *trimmed(char *text)
{
    text += strspn(text, " \t,;");
    size_t length = strlen(text);
    while (length && strchr(" \t,;", text[length - 1]))
        length--;
    bool is_quoted = length > 1 && *text == '"' && text[length - 1] == '"';
    text[length - is_quoted] = '\0';
    return text + is_quoted;
}

static struct error *read_rule(struct suppressions *suppressions, const struct lines *lines,
                               char *line)
{
    for (char *space; (space = strstr(line, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    char *mark = strchr(line, '#');
    while (mark && mark != line && !strchr(" \t\"", mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
    line += strspn(line, " \t,;");
    char *place = line + strcspn(line, SEPARATORS);
    if (*place)
        *place++ = '\0';
    const char *kind = trimmed(line);
    place = trimmed(place);
    if (!kind[strspn(kind, "\"")] && !*place)
        return NULL;
    TRY(check_kind(lines, kind));
    if (!*place)
        return lines_error(
            lines, "%s needs a function, a file or a library after it, or * for anywhere", kind);
    if (suppressions->rules.count == MOST_RULES)
        return lines_error(lines, "there are more than %d rules", MOST_RULES);
    ARRAY_PUSH(suppressions->rules, arena_format(&suppressions->strings, "%s %s", kind, place));
    return NULL;
}

struct error *suppressions_read(struct suppressions *suppressions, const char *path)
{
    AUTO_INPUT input = {0};
    TRY(input_open(&input, path));
    if (input.is_directory)
        return error_new("%s is a directory, and not a file of suppressions", path);
    AUTO_LINES lines;
    lines_open(&lines, &input);
    for (char *line; (line = lines_next(&lines));) {
        if (lines.length > LONGEST_RULE)
            return lines_error(&lines, "it is longer than %d bytes", LONGEST_RULE);
        TRY(read_rule(suppressions, &lines, line));
    }
    return lines_end(&lines);
}

static bool matches(const char *pattern, const char *text)
{
    return text && (!strcmp(pattern, text) || !fnmatch(pattern, text, FNM_CASEFOLD));
}

/* A file matches by any tail of its path, with or without the line. */
static bool matches_file(const char *pattern, const struct site *site)
{
    AUTO_FREE char *placed = format_string("%s:%u", site->file, site->line);
    for (const char *tail = site->file; tail;
         tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (matches(pattern, tail) || matches(pattern, placed + (tail - site->file)))
            return true;
    return false;
}

static bool matches_place(const char *pattern, const struct backtrace *where)
{
    for (const struct site *site = where->frames; site != where->frames + where->depth; site++) {
        AUTO_FREE char *name = name_shortened(site->function ? site->function : "");
        if (matches(pattern, site->function) || matches(pattern, name) ||
            matches(pattern, site->library) || (site->file && matches_file(pattern, site)))
            return true;
    }
    return !strcmp(pattern, "*") || matches(pattern, where->call);
}

void suppressions_apply(struct run *run)
{
    ARRAY_EACH (rule, run->check->rules) {
        const char *place = *rule + strcspn(*rule, " ");
        AUTO_FREE char *kind = format_string("%.*s", (int)(place - *rule), *rule);
        ARRAY_EACH (fault, run->check->faults)
            if (*place && !(*fault)->suppressed && matches(kind, (*fault)->kind) &&
                matches_place(place + 1, (*fault)->where))
                (*fault)->suppressed = *rule;
    }
}
