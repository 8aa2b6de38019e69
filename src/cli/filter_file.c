#include "cli/filter_file.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/unicode.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum keyword {
    FILES_BEGIN,
    FILES_END,
    REGIONS_BEGIN,
    REGIONS_END,
    INCLUDE,
    EXCLUDE,
    MANGLED,
    DEMANGLED,
    NO_KEYWORD
};

static const char *const keywords[] = {"SCOREP_FILE_NAMES_BEGIN",
                                       "SCOREP_FILE_NAMES_END",
                                       "SCOREP_REGION_NAMES_BEGIN",
                                       "SCOREP_REGION_NAMES_END",
                                       "INCLUDE",
                                       "EXCLUDE",
                                       "MANGLED",
                                       "DEMANGLED"};

struct parser {
    rule_list *list;
    const char *at;
    unsigned line;
    bool starts_line;           /* the word does */
    enum keyword block, action; /* or NO_KEYWORD */
    bool is_mangled;
};

void rule_list_add(rule_list *list, enum rule_subject subject, bool excludes, unsigned line,
                   const char *pattern)
{
    size_t offset = list->count, length = strlen(pattern);
    size_t size = ROUND_UP(sizeof(struct rule) + length + 1, _Alignof(struct rule));
    ARRAY_EXTEND(*list, offset + size);
    struct rule *rule = (struct rule *)(list->items + offset);
    rule->size = (uint32_t)size;
    rule->line = line;
    rule->subject = (uint8_t)subject;
    rule->excludes = excludes;
    rule->is_literal = !strpbrk(pattern, "*?[\\");
    memcpy(rule->pattern, pattern, length + 1);
}

/* Editors put a byte order mark first, and text copied from a web page has no-break spaces. */
static size_t space_at(const char *at)
{
    if (*at && strchr(" \t\n\r\v\f", *at))
        return 1;
    return text_after(at, "\xef\xbb\xbf") ? 3 : text_after(at, "\xc2\xa0") ? 2 : 0;
}

static void skip_to_word(struct parser *parser)
{
    for (;;) {
        const char *at = parser->at;
        size_t skipped = *at == '#' ? strcspn(at, "\r\n") : space_at(at);
        if (!skipped)
            return;
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            parser->line++;
            parser->starts_line = true;
        }
        parser->at += skipped;
    }
}

/* Backslashes stay, for fnmatch to read. */
static struct error *take_word(struct parser *parser, char **word)
{
    const char *start = parser->at;
    for (; *parser->at && *parser->at != '#' && !space_at(parser->at); parser->at++)
        if (*parser->at == '\\' && strchr("\r\n", *++parser->at))
            return error_new("the line ends in a backslash; remove it, since a rule goes on over "
                             "any number of lines anyway");
    *word = format_string("%.*s", (int)(parser->at - start), start);
    return NULL;
}

static struct error *obey(struct parser *parser, enum keyword keyword)
{
    const char *word = keywords[keyword];
    if (keyword == FILES_BEGIN || keyword == REGIONS_BEGIN) {
        if (parser->block != NO_KEYWORD)
            return error_new("%s is inside another block; put %s before it", word,
                             keywords[parser->block + 1]);
        parser->block = keyword;
        parser->action = NO_KEYWORD;
    } else if (keyword == FILES_END || keyword == REGIONS_END) {
        if (parser->block != keyword - 1)
            return error_new("%s has no %s before it", word, keywords[keyword - 1]);
        parser->block = NO_KEYWORD;
    } else if (parser->block == NO_KEYWORD) {
        return error_new("%s is outside a block; put %s or %s before it", word,
                         keywords[REGIONS_BEGIN], keywords[FILES_BEGIN]);
    } else if (keyword == INCLUDE || keyword == EXCLUDE) {
        parser->action = keyword;
    } else if (parser->block != REGIONS_BEGIN || parser->action == NO_KEYWORD) {
        return error_new("%s must follow INCLUDE or EXCLUDE, in a block of region names", word);
    }
    parser->is_mangled = keyword == MANGLED;
    return NULL;
}

static struct error *add_pattern(struct parser *parser, const char *word)
{
    AUTO_FREE char *shown = unicode_printable(word);
    if (parser->block == NO_KEYWORD)
        return error_new(
            "'%.60s' is outside a block; a block starts with %s or %s, and a comment with #", shown,
            keywords[REGIONS_BEGIN], keywords[FILES_BEGIN]);
    if (text_after(word, "SCOREP_") && strstr(word, "_NAME"))
        return error_new("'%.60s' is no keyword; this block ends with %s", shown,
                         keywords[parser->block + 1]);
    if (parser->action == NO_KEYWORD)
        return error_new("'%.60s' has no INCLUDE or EXCLUDE before it", shown);
    enum rule_subject subject = parser->block == FILES_BEGIN ? RULE_FILE
                                : parser->is_mangled         ? RULE_MANGLED_NAME
                                                             : RULE_NAME;
    rule_list_add(parser->list, subject, parser->action == EXCLUDE, parser->line, word);
    return NULL;
}

static struct error *read_word(struct parser *parser, const char *word)
{
    enum keyword keyword = 0;
    while (keyword < NO_KEYWORD && strcasecmp(word, keywords[keyword]) != 0)
        keyword++;
    if (keyword < NO_KEYWORD && !strcmp(word, keywords[keyword]))
        return obey(parser, keyword);
    /* Score-P takes a keyword in other letters for a pattern, and so silently turns rules round. */
    bool may_be_name = (keyword == INCLUDE || keyword == EXCLUDE) && !parser->starts_line &&
                       parser->action != NO_KEYWORD;
    if (keyword == NO_KEYWORD || may_be_name)
        return add_pattern(parser, word);
    return error_new(
        "keywords are upper case, so write %s; for a function called '%s', write [%c]%s",
        keywords[keyword], word, word[0], word + 1);
}

static struct error *parse(struct parser *parser)
{
    for (skip_to_word(parser); *parser->at; skip_to_word(parser)) {
        AUTO_FREE char *word = NULL;
        TRY(take_word(parser, &word));
        TRY(read_word(parser, word));
        parser->starts_line = false;
    }
    return NULL;
}

struct error *filter_file_read(const char *path, rule_list *list)
{
    FILE *file = fopen(path, "re");
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (failure)
        return error_new("cannot read the filter %s: %s", path, strerror(failure));
    if (length <= 0)
        return NULL;
    if (!text[length - 1])
        return error_new("%s holds zero bytes, as UTF-16 and binary files do; save the filter as "
                         "plain UTF-8 text",
                         path);
    struct parser parser = {list, text, 1, true, NO_KEYWORD, NO_KEYWORD};
    struct error *error = parse(&parser);
    AUTO_FREE char *place = format_string("%s:%u", path, parser.line);
    return error_wrap(error, place);
}
