#include "views/threads.h"

void threads_summary(const struct report *report, const struct screen *screen)
{
    (void)report, (void)screen;
}

void threads_table(const struct report *report, struct table *table)
{
    static const struct column columns[] = {{"thread", "thread", COLUMN_COUNT}};
    (void)report;
    TABLE_START(table, "Threads", columns);
}

void threads_json(const struct report *report, json out)
{
    (void)report, (void)out;
}
