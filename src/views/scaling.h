/* Scaling laws as text, CSV, JSON or a page. */
#pragma once

#include "analysis/scaling.h"
#include "views/runs/parts.h"

#define SCALING_VIEWS "summary|laws|efficiency"
enum scaling_view { SCALING_SUMMARY, SCALING_LAWS, SCALING_EFFICIENCY, SCALING_VIEW_COUNT };

/* The caller frees each of these. A law reads as "0.5 + 2e-06 * n^(3/2) * log2(p) / p", or with
 * 0 digits as "n^(3/2) log2(p)/p". */
char *describe_law(const struct design *design, const struct law *law, int digits);
char *describe_design(const struct scaling *scaling);
char *describe_target(const struct scaling *scaling);
char *describe_point(const struct design *design, const double *at);
char *describe_prediction(const struct scaling *scaling);

const char *fit_quality_name(const struct fitted *fitted);

void scaling_warnings(const struct scaling *scaling, struct remarks *warnings);
void scaling_notes(const struct scaling *scaling, struct remarks *notes);

/* Fills a table whose row_limit is set. The summary has none. */
void scaling_table(const struct scaling *scaling, enum scaling_view view, bool for_people,
                   struct table *table);

/* `views` has a bit for each. */
void scaling_text(const struct scaling *scaling, unsigned views, size_t top, FILE *out);
void scaling_json(const struct scaling *scaling, FILE *file);
void scaling_page(const struct scaling *scaling, FILE *file);
