/* The output of scorep-score. Scripts parse it, so its labels and columns are Score-P's. */
#include "score/score.h"

#include "base/unicode.h"
#include "views/screen.h"

#include <math.h>
#include <string.h>

static int compare_lines(const void *left, const void *right, void *order)
{
    const struct score_line *a = left, *b = right;
    int keys[] = {COMPARE(b->largest_bytes, a->largest_bytes), COMPARE(b->seconds, a->seconds),
                  COMPARE(microseconds_a_visit(a), microseconds_a_visit(b)),
                  COMPARE(b->visits, a->visits), strcmp(a->name, b->name)};
    return keys[*(const int *)order] ?: COMPARE(a->position, b->position);
}

static void score_sort(struct score_line *lines, size_t count, int order)
{
    qsort_r(lines, count, sizeof *lines, compare_lines, &order);
}

static struct figure as_rounded_up_size(double bytes)
{
    static const char *const units[] = {" bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes > 4096 && unit + 1 < COUNT_OF(units); unit++)
        bytes = floor(bytes / 1024);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.0f%s", bytes + 1, units[unit]);
    return figure;
}

static struct figure with_commas(double number)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%.0f", fmin(fmax(number, 0), 1e20));
    struct figure figure = {""};
    char *end = figure.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return figure;
}

struct table {
    int bytes, visits, hits, seconds; /* widths; no hits, no column */
    double all_seconds;
};

static int width_for(double number, int least)
{
    return MAX((int)strlen(with_commas(number).text), least);
}

static void print_line(const struct table *table, char mark, const struct score_line *line,
                       const char *name)
{
    if (line->bytes <= 0)
        return;
    printf(" %c  %8s %*s %*s", mark, score_group_names[line->group], table->bytes,
           with_commas(line->largest_bytes).text, table->visits, with_commas(line->visits).text);
    if (table->hits)
        printf(" %*s", table->hits, with_commas(line->hits).text);
    AUTO_FREE char *shown = unicode_printable(name);
    printf(" %*.2f %7.1f %14.2f  %s\n", table->seconds, line->seconds,
           table->all_seconds > 0 ? 100 * line->seconds / table->all_seconds : 0,
           microseconds_a_visit(line), shown);
}

static void print_sizes(const struct score *score)
{
    const double chunk = 0x1p21;
    const struct score_line *all = score->has_filter ? score->kept : score->groups;
    double memory = fmax(all->largest_bytes, chunk) + chunk * (double)score->most_locations;
    printf("\nEstimated aggregate size of event trace:                   %s\n",
           as_rounded_up_size(all->bytes).text);
    printf("Estimated requirements for largest trace buffer (max_buf): %s\n",
           as_rounded_up_size(all->largest_bytes).text);
    printf("Estimated memory requirements (SCOREP_TOTAL_MEMORY):       %s\n",
           as_rounded_up_size(memory).text);
    printf("(hint: When tracing set SCOREP_TOTAL_MEMORY=%s to avoid intermediate flushes\n"
           " or reduce requirements using USR regions filters.)\n\n",
           as_rounded_up_size(memory).text);
}

void score_print(struct score *score, int order, bool with_regions, bool with_symbols)
{
    print_sizes(score);
    struct score_line all = score->groups[GROUP_ALL], lines[GROUP_COUNT];
    int seconds_width = snprintf(NULL, 0, "%.2f", all.seconds);
    struct table table = {width_for(all.largest_bytes, 10), width_for(all.visits, 6),
                          score->has_hits ? width_for(all.hits, 4) : 0, MAX(seconds_width, 7),
                          all.seconds};
    printf("flt     type %*s %*s", table.bytes, "max_buf[B]", table.visits, "visits");
    if (table.hits)
        printf(" %*s", table.hits, "hits");
    printf(" %*s time[%%] time/visit[us]  region\n", table.seconds, "time[s]");
    score_sort(memcpy(lines, score->groups, sizeof lines), GROUP_COUNT, order);
    for (size_t i = 0; i < GROUP_COUNT; i++)
        print_line(&table, score->has_filter ? '-' : ' ', &lines[i], lines[i].name);
    if (score->has_filter) {
        putchar('\n');
        memcpy(lines, score->kept, sizeof lines);
        score_sort(lines + 1, GROUP_COUNT - 1, order);
        for (const struct score_line *line = lines; line < lines + GROUP_COUNT; line++)
            print_line(&table,
                       line->group == GROUP_FLT           ? '+'
                       : group_is_filterable(line->group) ? '*'
                                                          : '-',
                       line, line->name);
    }
    score_sort(score->regions.items, score->regions.count, order);
    if (!with_regions)
        return;
    putchar('\n');
    ARRAY_EACH (line, score->regions)
        print_line(&table,
                   !score->has_filter  ? ' '
                   : line->is_filtered ? '+'
                                       : '-',
                   line, with_symbols && line->symbol ? line->symbol : line->name);
}
