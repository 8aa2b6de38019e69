#include "model/ranks.h"

#include "base/buffer.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* The first span that does not end before `rank`. */
static size_t find_span(const struct rank_set *set, long rank)
{
    return BISECT(i, set->spans.count, set->spans.items[i].last < rank);
}

void rank_set_add(struct rank_set *set, int first, int last)
{
    size_t start = find_span(set, first - 1L), end = start, count = set->spans.count;
    for (; end < count && set->spans.items[end].first <= last + 1L; end++) {
        first = MIN(first, set->spans.items[end].first);
        last = MAX(last, set->spans.items[end].last);
    }
    ARRAY_EXTEND(set->spans, count + 1);
    struct rank_span *spans = set->spans.items;
    memmove(&spans[start + 1], &spans[end], (count - end) * sizeof *spans);
    spans[start] = (struct rank_span){first, last};
    set->spans.count = start + 1 + count - end;
}

bool rank_set_has(const struct rank_set *set, int rank)
{
    size_t index = find_span(set, rank);
    return index < set->spans.count && set->spans.items[index].first <= rank;
}

size_t rank_set_size(const struct rank_set *set)
{
    size_t size = 0;
    ARRAY_EACH (span, set->spans)
        size += (size_t)(span->last - span->first) + 1;
    return size;
}

void rank_set_free(struct rank_set *set)
{
    free(set->spans.items);
    *set = (struct rank_set){0};
}

/* -1 if there is no rank here. */
static long take_rank(const char **cursor)
{
    *cursor += strspn(*cursor, " ");
    if (!isdigit((unsigned char)**cursor))
        return -1;
    char *end;
    long rank = strtol(*cursor, &end, 10);
    *cursor = end + strspn(end, " ");
    return rank > INT_MAX ? -1 : rank;
}

struct error *rank_set_parse(struct rank_set *set, const char *text)
{
    const char *at = text;
    do {
        long first = take_rank(&at), last = first;
        if (*at == '-') {
            at++;
            last = take_rank(&at);
        }
        if (first < 0 || last < first)
            return error_new("'%s' is not a list of ranks; write it like 0,2-5", text);
        rank_set_add(set, (int)first, (int)last);
        at += *at == ',';
    } while (*at);
    return NULL;
}

char *rank_set_text(const struct rank_set *set, size_t width)
{
    struct buffer text = {0};
    size_t size = rank_set_size(set);
    buffer_add(&text, size == 1 ? "rank " : "ranks ");
    ARRAY_EACH (span, set->spans) {
        size_t before = text.length;
        buffer_add(&text, "%s%d", span == set->spans.items ? "" : ",", span->first);
        if (span->last > span->first)
            buffer_add(&text, "-%d", span->last);
        if (text.length > width && span != set->spans.items) {
            text.length = before;
            buffer_add(&text, ",... (%zu)", size);
            break;
        }
    }
    return text.text;
}
