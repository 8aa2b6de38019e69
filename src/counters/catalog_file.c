/* One file of definitions, through inih. */
#include "counters/catalog.h"

#include "base/options.h"
#include "counters/formula.h"
#include "counters/plan.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 40, LARGEST_FILE = 1 << 20 };

#define KINDS "event|metric|group"
#define KEYS "about|title|unit|formula|poor|loss|advice|counts"
enum key {
    KEY_ABOUT,
    KEY_TITLE,
    KEY_UNIT,
    KEY_FORMULA,
    KEY_POOR,
    KEY_LOSS,
    KEY_ADVICE,
    KEY_COUNTS
};

struct reading {
    struct catalog *catalog;
    const char *path;
    FILE *file;
    unsigned line, section_line;
    bool in_new_section; /* that has had no key yet */
    struct definition *open;
    struct error *error;
    unsigned error_line;
};

static void fail(struct reading *reading, unsigned line, struct error *error)
{
    if (reading->error) {
        error_free(error);
        return;
    }
    reading->error = error;
    reading->error_line = line;
}

static void end_section(struct reading *reading)
{
    const struct definition *open = reading->open;
    if (reading->in_new_section)
        fail(reading, reading->section_line, error_new("this section is empty"));
    else if (open && open->kind == DEFINES_GROUP && !*open->members)
        fail(reading, open->line, error_new("a group needs a line `counts = LIST`"));
    else if (open && open->kind != DEFINES_GROUP && !open->formulas.count)
        fail(reading, open->line, error_new("%s needs a line `formula = ...`", open->derived.name));
    reading->open = NULL;
}

/* Counts the lines, and takes off the indentation, which inih would read as a continuation. */
static char *next_line(char *line, int size, void *context)
{
    struct reading *reading = context;
    AUTO_FREE char *whole = NULL;
    ssize_t length = reading->error ? -1 : getline(&whole, &(size_t){0}, reading->file);
    if (length < 0)
        return NULL;
    bool has_zero = strlen(whole) < (size_t)length;
    char *text = whole + (!reading->line++ && !strncmp(whole, "\xef\xbb\xbf", 3) ? 3 : 0);
    text += strspn(text, " \t");
    while (length && isspace((unsigned char)whole[length - 1]))
        whole[--length] = '\0';
    if (has_zero || strchr(text, '\r'))
        fail(reading, reading->line,
             error_new("this is not UTF-8 text with LF or CRLF line ends; save it as such"));
    else if (*text == '#' || *text == ';')
        *text = '\0';
    else if (strlen(text) + 3 > (size_t)size)
        fail(reading, reading->line, error_new("a line has at most %d characters", size - 3));
    if (*text == '[') {
        end_section(reading);
        reading->section_line = reading->line;
        reading->in_new_section = true;
    }
    snprintf(line, (size_t)size, "%s\n", text);
    return reading->error ? NULL : line;
}

static bool is_good_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
}

static struct error *begin_section(struct reading *reading, const char *section)
{
    struct catalog *catalog = reading->catalog;
    char *rest, *word = strtok_r(arena_copy(&catalog->strings, section), " \t", &rest);
    const char *name = word ? strtok_r(NULL, " \t", &rest) : NULL;
    if (!name || strtok_r(NULL, " \t", &rest) || !is_good_name(name))
        return error_new("a section is [group NAME], [metric NAME] or [event NAME], and NAME is up "
                         "to %d letters, digits, _ and -",
                         LONGEST_NAME);
    int kind = 0;
    TRY(options_choose(KINDS, word, &kind));
    AUTO_FREE char *key = catalog_key(name);
    struct definition *open =
        MAP_ITEM(&catalog->index, catalog->definitions, key, strlen(key), (struct definition){0});
    if (open->file == reading->path)
        return error_new("%s is defined in line %u already", name, open->line);
    free(open->formulas.items);
    *open = (struct definition){kind,
                                {name, name, "", "", "", "", NAN, NAN},
                                "",
                                "",
                                .file = reading->path,
                                .line = reading->section_line};
    reading->open = open;
    return NULL;
}

static struct error *set_bound(struct derived *derived, const char *value)
{
    bool below = *value == '<' || !strncasecmp(value, "below", 5),
         above = *value == '>' || !strncasecmp(value, "above", 5);
    const char *number = below || above ? value + (isalpha((unsigned char)*value) ? 5 : 1) : "";
    char *end;
    double bound = formula_number(number, &end);
    if (end == number || *end || !isfinite(bound))
        return error_new("'%s' is no bound; write it as in `poor = below 0.5` or `poor = above 20`",
                         value);
    *(below ? &derived->poor_below : &derived->poor_above) = bound;
    return NULL;
}

static double any_value(void *context, const char *name)
{
    (void)context, (void)name;
    return 1;
}

static struct error *set_key(struct catalog *catalog, struct definition *open, const char *name,
                             const char *given)
{
    static const unsigned allowed[] = {[DEFINES_EVENT] =
                                           1 << KEY_ABOUT | 1 << KEY_UNIT | 1 << KEY_FORMULA,
                                       [DEFINES_METRIC] = ~(1U << KEY_COUNTS),
                                       [DEFINES_GROUP] = 1 << KEY_ABOUT | 1 << KEY_COUNTS};
    int key = 0;
    TRY(options_choose(KEYS, name, &key));
    if (!(allowed[open->kind] >> key & 1))
        return error_new("`%s` does not belong in this kind of section", name);
    const char *value = arena_copy(&catalog->strings, given);
    if (key == KEY_FORMULA || key == KEY_LOSS)
        TRY(formula_evaluate(value, any_value, NULL, &(double){0}));
    if (key == KEY_POOR)
        return set_bound(&open->derived, value);
    if (key == KEY_UNIT && strlen(value) >= sizeof((struct planned_counter){0}).unit)
        return error_new("a unit has at most 15 characters");
    const char **places[] = {
        [KEY_ABOUT] = &open->about,           [KEY_TITLE] = &open->derived.title,
        [KEY_UNIT] = &open->derived.unit,     [KEY_LOSS] = &open->derived.loss,
        [KEY_ADVICE] = &open->derived.advice, [KEY_COUNTS] = &open->members};
    bool goes_on = key == KEY_ABOUT || key == KEY_ADVICE || key == KEY_COUNTS;
    if (key == KEY_FORMULA)
        ARRAY_PUSH(open->formulas, value);
    else if (goes_on && **places[key])
        *places[key] = arena_format(&catalog->strings, "%s %s", *places[key], value);
    else
        *places[key] = value;
    return NULL;
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    if (reading->in_new_section || !reading->open)
        fail(reading, reading->section_line ? reading->section_line : reading->line,
             begin_section(reading, section));
    reading->in_new_section = false;
    if (!reading->error && reading->open)
        fail(reading, reading->line, set_key(reading->catalog, reading->open, name, value));
    return true;
}

struct error *catalog_read_file(struct catalog *catalog, const char *path)
{
    struct stat status;
    if (!stat(path, &status) && (!S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE))
        return error_new("%s is not a file of counter definitions, of at most 1 MiB", path);
    struct reading reading = {catalog, arena_copy(&catalog->strings, path), fopen(path, "re")};
    if (!reading.file)
        return error_new("cannot read %s: %s", path, strerror(errno));
    int unread = ini_parse_stream(next_line, &reading, on_key, &reading);
    fclose(reading.file);
    end_section(&reading);
    if (unread > 0) {
        error_free(reading.error);
        return error_new("%s:%d: this is neither `[KIND NAME]`, `key = value` nor a # comment",
                         path, unread);
    }
    AUTO_FREE char *place = format_string("%s:%u", path, reading.error_line);
    return error_wrap(reading.error, place);
}
