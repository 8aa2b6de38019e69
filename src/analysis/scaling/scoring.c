#include "analysis/scaling/scoring.h"

#include <math.h>
#include <string.h>

/* Costs are in the unit of fit_badness: 2 more is worth a factor of e in likelihood. */
#define TERM_COST 7.0
#define CONSTANT_COST 0.5
#define NEGATIVE_COST 4.0
#define SECOND_GROWTH_COST 3.0
#define EVEN_COST 2.5 /* of each growth, where none is favoured: about their mean */

static double cost_of_growth(const struct growth *growth)
{
    static const double by_denominator[] = {[1] = 0, [2] = 0.5, [3] = 2.5, [4] = 3.5, [5] = 3.5};
    static const double by_logs[] = {0, 0.5, 2};
    return by_denominator[growth->denominator] + by_logs[growth->logs];
}

void search_start(struct search *search, const struct design *design, const double *target)
{
    *search = (struct search){0};
    fitter_start(&search->fitter, design, target);
    for (size_t variable = 0; variable < design->free_count; variable++) {
        lines_find(&search->lines[variable], &search->fitter, variable);
        double least = target[variable];
        ARRAY_EACH (point, design->points)
            least = fmin(least, point->at[variable]);
        bool is_sparse = design->value_counts[variable] < ENOUGH_VALUES;
        for (unsigned i = 0; i < GROWTH_COUNT; i++)
            search->costs[variable][i] =
                (growths[i].logs && least < 1) || (is_sparse && i >= COMMON_GROWTHS)
                    ? INFINITY
                    : cost_of_growth(&growths[i]);
    }
}

void search_without_favour(struct search *search)
{
    for (size_t variable = 0; variable < MOST_VARIABLES; variable++)
        for (unsigned i = 0; i < GROWTH_COUNT; i++)
            if (isfinite(search->costs[variable][i]))
                search->costs[variable][i] = EVEN_COST;
}

void search_free(struct search *search)
{
    fitter_free(&search->fitter);
    for (size_t i = 0; i < MOST_VARIABLES; i++)
        lines_free(&search->lines[i]);
    free(search->rivals.items);
}

static bool is_constant(struct term term)
{
    return !(term.growths[0] | term.growths[1] | term.growths[2]);
}

double cost_of_shape(const struct search *search, const struct shape *shape)
{
    size_t coefficients = shape->term_count + shape->has_constant;
    if (!coefficients || coefficients >= search->fitter.point_count)
        return INFINITY;
    double cost = shape->term_count * TERM_COST + shape->has_constant * CONSTANT_COST;
    for (size_t variable = 0; variable < search->fitter.variable_count; variable++) {
        size_t different = 0;
        for (size_t i = 0; i < shape->term_count; i++) {
            unsigned growth = shape->terms[i].growths[variable];
            bool is_new = growth != NO_GROWTH;
            for (size_t j = 0; j < i; j++)
                is_new &= shape->terms[j].growths[variable] != growth;
            if (is_new)
                cost += search->costs[variable][growth] + (different++ ? SECOND_GROWTH_COST : 0);
        }
        if (different > 1 &&
            different + FEWEST_VALUES > search->fitter.design->value_counts[variable])
            return INFINITY;
    }
    /* A variable more is something to be shown, even inside a product. */
    for (size_t i = 0; i < shape->term_count; i++) {
        const uint8_t *each = shape->terms[i].growths;
        cost +=
            is_constant(shape->terms[i]) ? INFINITY : 2 * (!!each[0] + !!each[1] + !!each[2] - 1);
    }
    return cost;
}

static bool only_falls(struct term term)
{
    for (size_t i = 0; i < MOST_VARIABLES; i++)
        if (term.growths[i] != NO_GROWTH && growths[term.growths[i]].numerator >= 0)
            return false;
    return true;
}

double cost_of_signs(const struct shape *shape, const double *coefficients)
{
    bool rises = false;
    double cost = 0;
    for (size_t i = 0; i < shape->term_count; i++) {
        bool falls = only_falls(shape->terms[i]);
        rises |= !falls;
        if (coefficients[shape->has_constant + i] < 0)
            cost += falls ? NEGATIVE_COST : INFINITY;
    }
    if (shape->has_constant && shape->term_count && coefficients[0] < 0)
        cost += rises ? NEGATIVE_COST : INFINITY;
    return cost;
}

/* The constant is the first column. */
static bool solve_shape(struct fitter *fitter, const struct shape *shape, struct solution *solution)
{
    struct term terms[MOST_COEFFICIENTS] = {0};
    memcpy(terms + shape->has_constant, shape->terms, sizeof shape->terms);
    *solution = (struct solution){shape->term_count + shape->has_constant, {0, 1, 2, 3}};
    fitter_set_columns(fitter, terms, solution->count);
    return fitter_solve(fitter, solution);
}

static struct rival predict(const struct fitter *fitter, const struct shape *shape,
                            const struct solution *solution)
{
    double values[MOST_COEFFICIENTS] = {1, 1, 1, 1};
    struct rival rival = {0};
    for (size_t i = 0; i < shape->term_count; i++)
        for (size_t variable = 0; variable < fitter->variable_count; variable++)
            values[shape->has_constant + i] *= fitter_growth(
                fitter, variable, shape->terms[i].growths[variable])[fitter->point_count];
    for (size_t i = 0; i < solution->count; i++)
        rival.predicted += solution->coefficients[i] * values[i];
    rival.deviation = fitter_deviation(fitter, solution, values);
    return rival;
}

double search_weigh(struct search *search, const struct shape *shape,
                    const struct solution *solution, double cost)
{
    const struct fitter *fitter = &search->fitter;
    cost += cost_of_signs(shape, solution->coefficients);
    double score = cost + fit_badness(fitter, solution->misfit);
    if (!(score < search->best_score + RIVALRY))
        return score;
    score = cost + fit_badness(fitter, fitter_cross_validate(fitter, solution));
    if (score < search->best_score + RIVALRY) {
        struct rival *rival = ARRAY_APPEND(search->rivals);
        *rival = predict(fitter, shape, solution);
        rival->score = score;
    }
    if (score < search->best_score) {
        search->best = *shape;
        search->best_score = score;
        search->best_misfit = solution->misfit;
    }
    return score;
}

double search_try_terms(struct search *search, struct shape *shape)
{
    struct term terms[MOST_COEFFICIENTS] = {0};
    shape->has_constant = false;
    double cost = cost_of_shape(search, shape), scores[2] = {INFINITY, INFINITY};
    if (shape->term_count && !(cost < search->best_score + RIVALRY))
        return INFINITY;
    memcpy(terms + 1, shape->terms, sizeof shape->terms);
    fitter_set_columns(&search->fitter, terms, shape->term_count + 1);
    for (int with = 1; with >= !shape->term_count; with--) {
        shape->has_constant = with;
        struct solution solution;
        solution.count = shape->term_count + with;
        for (size_t i = 0; i < solution.count; i++)
            solution.columns[i] = (uint8_t)(i + !with);
        if (fitter_solve(&search->fitter, &solution))
            scores[with] =
                search_weigh(search, shape, &solution, with ? cost_of_shape(search, shape) : cost);
    }
    shape->has_constant = scores[1] <= scores[0];
    return fmin(scores[0], scores[1]);
}

bool search_explains_all(const struct search *search)
{
    const double unknown_noise = 0.03;
    const struct fitter *fitter = &search->fitter;
    double count = (double)fitter->point_count, noise = fitter->noise;
    if (fitter->run_count == fitter->point_count && fitter->variable_count > 1)
        noise = fmax(noise, unknown_noise * unknown_noise);
    return search->best_misfit <= noise * (count + 3 * sqrt(2 * count));
}

static double r_squared(const struct fitter *fitter, const struct solution *solution, size_t terms)
{
    double count = (double)fitter->point_count, mean = 0, total = 0, residual = 0;
    for (size_t i = 0; i < fitter->point_count; i++)
        mean += fitter->means[i] / count;
    for (size_t i = 0; i < fitter->point_count; i++) {
        double error = fitter->weighted[i];
        for (size_t j = 0; j < solution->count; j++)
            error -= solution->coefficients[j] * fitter->columns[j][i];
        error /= fitter->roots[i];
        residual += error * error;
        total += (fitter->means[i] - mean) * (fitter->means[i] - mean);
    }
    return terms ? 1 - residual / total * (count - 1) / (count - (double)terms - 1) : NAN;
}

struct fitted search_conclude(struct search *search)
{
    struct fitter *fitter = &search->fitter;
    struct fitted fitted = {{search->best}};
    struct solution solution;
    const struct shape *shape = &search->best;
    if (isinf(search->best_score) || !solve_shape(fitter, shape, &solution))
        return (struct fitted){{{true}, NAN}, NAN, NAN, NAN, false, NAN, NAN, NAN};
    fitted.law.constant = shape->has_constant ? solution.coefficients[0] : 0;
    for (size_t i = 0; i < shape->term_count; i++)
        fitted.law.coefficients[i] = solution.coefficients[shape->has_constant + i];
    fitted.error = fitter_point_error(fitter, &solution);
    fitted.r_squared = r_squared(fitter, &solution, shape->term_count);
    fitted.scatter = sqrt(solution.misfit / (double)(fitter->point_count - solution.count));
    fitted.is_within_noise = search_explains_all(search);
    fitted.low = fitted.high = fitted.predicted = predict(fitter, shape, &solution).predicted;
    ARRAY_EACH (rival, search->rivals) {
        double slack = search->best_score + RIVALRY - rival->score;
        if (slack > 0) {
            fitted.low = fmin(fitted.low, rival->predicted - sqrt(slack) * rival->deviation);
            fitted.high = fmax(fitted.high, rival->predicted + sqrt(slack) * rival->deviation);
        }
    }
    if (fitter->means[0] >= 0) {
        fitted.predicted = fmax(fitted.predicted, 0);
        fitted.low = fmax(fitted.low, 0);
        fitted.high = fmax(fitted.high, 0);
    }
    return fitted;
}
