/* Scores the shapes that a search proposes, and keeps the best and its rivals. */
#pragma once

#include "analysis/scaling/search.h"

#define RIVALRY 6.5 /* how much worse than the best a law may score, and still be in the range */

double cost_of_shape(const struct search *search, const struct shape *shape);

/* As in p - 1 or 1 - 1/p. A term that grows must be positive, or the time would end below 0. */
double cost_of_signs(const struct shape *shape, const double *coefficients);

/* Returns the score. That of a shape which cannot be a rival is a bound, without cross-validation.
 */
double search_weigh(struct search *search, const struct shape *shape,
                    const struct solution *solution, double cost);

/* Tries it with a constant and without, and leaves it as the better. */
double search_try_terms(struct search *search, struct shape *shape);

/* Whether the best law so far leaves no more than noise. */
bool search_explains_all(const struct search *search);

struct fitted search_conclude(struct search *search);
