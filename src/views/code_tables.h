/* The report's tables about the program's code, which samples fill in. */
#pragma once

#include "views/report.h"

void lines_table(const struct report *report, struct table *table);
void off_cpu_table(const struct report *report, struct table *table);
void callers_table(const struct report *report, struct table *table);
void callees_table(const struct report *report, struct table *table);
