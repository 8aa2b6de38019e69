/* scorep-score -g: a first filter. */
#include "score/score.h"

#include "base/draft.h"
#include "base/unicode.h"
#include "common/commands.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct error *take_criterion(struct criteria *criteria, const char *key, const char *value)
{
    const struct {
        const char *key;
        double *number;
    } numbers[] = {{"bufferpercent", &criteria->buffer_percent},
                   {"timepervisit", &criteria->time_per_visit_us},
                   {"visits", &criteria->visits},
                   {"bufferabsolute", &criteria->buffer_mib}};
    for (size_t i = 0; value && i < COUNT_OF(numbers); i++) {
        char *end;
        if (strcasecmp(key, numbers[i].key) != 0)
            continue;
        *numbers[i].number = strtod(value, &end);
        return end > value && !*end && *numbers[i].number >= 0
                   ? NULL
                   : error_new("-g: %s: '%s' is no number from 0 up", key, value);
    }
    if (value && !strcasecmp(key, "type")) {
        criteria->usr = strcasecmp(value, "com") != 0;
        criteria->com = strcasecmp(value, "usr") != 0;
        return criteria->usr && criteria->com && strcasecmp(value, "both") != 0
                   ? error_new("-g: type: '%s' is not among: usr com both", value)
                   : NULL;
    }
    criteria->all |= !value && !strcmp(key, "all");
    return !value && is_among(key, "all")
               ? NULL
               : error_new("-g: '%s' is unknown; it takes bufferpercent=, timepervisit=, visits=, "
                           "bufferabsolute=, type= or all",
                           key);
}

struct error *criteria_read(struct criteria *criteria, const char *text)
{
    *criteria = (struct criteria){.buffer_percent = 1, .time_per_visit_us = 1, .usr = true};
    AUTO_FREE char *copy = format_string("%s", text);
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        if (*key || value)
            TRY(take_criterion(criteria, key, value));
    }
    return NULL;
}

static bool is_suggested(const struct score *score, const struct criteria *criteria,
                         const struct score_line *line)
{
    if (line->bytes <= 0 || !group_is_filterable(line->group))
        return false;
    const struct score_line *all = score->has_filter ? score->kept : score->groups;
    return criteria->all || line->is_filtered ||
           ((line->group == GROUP_USR ? criteria->usr
                                      : line->group == GROUP_COM && criteria->com) &&
            100 * line->largest_bytes >= criteria->buffer_percent * all->largest_bytes &&
            line->largest_bytes >= 0x1p20 * criteria->buffer_mib &&
            microseconds_a_visit(line) <= criteria->time_per_visit_us &&
            line->visits >= criteria->visits);
}

static void put_pattern(FILE *out, const char *name)
{
    bool may_be_keyword =
        is_among(name, "INCLUDE EXCLUDE MANGLED DEMANGLED include exclude mangled demangled") ||
        !strncasecmp(name, "SCOREP_", 7);
    for (const char *at = name; *at; at++) {
        if (iscntrl((unsigned char)*at))
            fputc('?', out);
        else
            fprintf(out, "%s%c",
                    strchr(" #*?[]!\\", *at) || (at == name && may_be_keyword) ? "\\" : "", *at);
    }
}

static void put_filter(FILE *out, const struct score *score, const struct criteria *criteria)
{
    if (criteria->all)
        fputs("# Every region that a filter can leave out.\n", out);
    else
        fprintf(out,
                "# Regions of type %s with at least %g %% of max_buf, %g MiB and %.0f visits, and "
                "at most %g us a visit.\n",
                !criteria->com  ? "USR"
                : criteria->usr ? "USR or COM"
                                : "COM",
                criteria->buffer_percent, criteria->buffer_mib, criteria->visits,
                criteria->time_per_visit_us);
    fputs("# Take out those that you want to see.\nSCOREP_REGION_NAMES_BEGIN\n  EXCLUDE\n", out);
    ARRAY_EACH (line, score->regions) {
        if (!is_suggested(score, criteria, line))
            continue;
        AUTO_FREE char *name = unicode_printable(line->name), *file = unicode_printable(line->file);
        fprintf(out, "    # %s (%s): %s, %.0f visits of %.2f us, max_buf %.0f\n    %s ", name, file,
                score_group_names[line->group], line->visits, microseconds_a_visit(line),
                line->largest_bytes, line->symbol ? "MANGLED" : "DEMANGLED");
        put_pattern(out, line->symbol ?: line->name);
        fputc('\n', out);
    }
    fputs("SCOREP_REGION_NAMES_END\n", out);
}

struct error *suggest_filter(const struct score *score, const struct criteria *criteria)
{
    const char *name = criteria->all ? "max_scorep.filter" : "initial_scorep.filter";
    AUTO_DRAFT draft = {0};
    TRY(error_wrap(draft_create(&draft, ".", 0), name));
    FILE *out = fopen(draft.path, "we");
    if (out)
        put_filter(out, score, criteria);
    if (!out || ferror(out) | fclose(out))
        return error_new("cannot write %s: %s", name, strerror(errno));
    for (unsigned number = 1; !access(name, F_OK); number++) {
        AUTO_FREE char *backup = format_string("%s.%u", name, number);
        if (!access(backup, F_OK))
            continue;
        if (rename(name, backup))
            return error_new("cannot move %s aside: %s", name, strerror(errno));
        printf("\nThe earlier %s is now %s.\n", name, backup);
    }
    if (rename(draft.path, name))
        return error_new("cannot write %s: %s", name, strerror(errno));
    printf("\nWrote %s. Look it over, then set SCOREP_FILTERING_FILE=%s.\n", name, name);
    return NULL;
}
