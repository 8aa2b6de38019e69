/* Which shapes are tried, and in what order. */
#include "analysis/scaling/scoring.h"

#include <math.h>
#include <string.h>

/* Every sum of products of one growth for each variable. A product is a mask of variables, and a
 * sum a mask of products, in which the empty product is the constant. */
static void try_structures(struct search *search, struct term chosen)
{
    struct fitter *fitter = &search->fitter;
    size_t count = (size_t)1 << fitter->variable_count, found = 0;
    struct term products[MOST_COLUMNS] = {0};
    for (size_t product = 0; product < count; product++)
        for (size_t variable = 0; variable < fitter->variable_count; variable++)
            products[product].growths[variable] =
                product >> variable & 1 ? chosen.growths[variable] : 0;
    fitter_set_columns(fitter, products, count);
    struct candidate {
        struct shape shape;
        struct solution solution;
        double cost, bound;
    } candidates[1 << MOST_COLUMNS], *first = NULL;
    for (unsigned sum = 2; sum < 1U << count; sum++) {
        if (__builtin_popcount(sum >> 1) > MOST_TERMS)
            continue;
        struct candidate *each = &candidates[found];
        each->shape = (struct shape){sum & 1};
        each->solution.count = 0;
        for (unsigned rest = sum; rest; rest &= rest - 1) {
            int product = __builtin_ctz(rest);
            each->solution.columns[each->solution.count++] = (uint8_t)product;
            if (product)
                each->shape.terms[each->shape.term_count++] = products[product];
        }
        if (!fitter_solve(fitter, &each->solution))
            continue;
        each->cost = cost_of_shape(search, &each->shape);
        each->bound = each->cost + cost_of_signs(&each->shape, each->solution.coefficients) +
                      fit_badness(fitter, each->solution.misfit);
        first = !first || each->bound < first->bound ? each : first;
        found++;
    }
    /* The likeliest goes first, which spares most others their cross-validation. */
    if (first)
        search_weigh(search, &first->shape, &first->solution, first->cost);
    for (struct candidate *each = candidates; each < candidates + found; each++)
        if (each != first && each->bound < search->best_score + RIVALRY)
            search_weigh(search, &each->shape, &each->solution, each->cost);
}

struct shortlist {
    size_t count;
    uint8_t growths[GROWTH_COUNT]; /* the likeliest first */
};

static struct shortlist shortlist_of(const struct search *search, size_t variable)
{
    const double within = 16;
    enum { LONGEST = 14 };
    const struct lines_of_points *lines = &search->lines[variable];
    const struct fitter *fitter = &search->fitter;
    double scores[GROWTH_COUNT], least = INFINITY;
    lines_misfits(lines, fitter, scores);
    for (unsigned growth = 1; growth < GROWTH_COUNT; growth++)
        least = MIN(least, scores[growth]);
    /* The slope of fit_badness at the best of them, which is steeper than further on. */
    double slope = 1 / (fitter->noise + fabs(least) / fitter->freedom), best = INFINITY;
    for (unsigned growth = 1; growth < GROWTH_COUNT; growth++) {
        scores[growth] = slope * (scores[growth] - least) + search->costs[variable][growth];
        best = MIN(best, scores[growth]);
    }
    struct shortlist list = {0, {LINEAR_GROWTH}};
    bool is_blind = !lines->ends.count;
    for (unsigned growth = 1; growth < GROWTH_COUNT; growth++) {
        if (!(scores[growth] < (is_blind ? INFINITY : best + within)))
            continue;
        size_t place = list.count++;
        for (; place && scores[list.growths[place - 1]] > scores[growth]; place--)
            list.growths[place] = list.growths[place - 1];
        list.growths[place] = (uint8_t)growth;
    }
    list.count = is_blind || fitter->variable_count == 1 ? list.count : MIN(list.count, LONGEST);
    return list;
}

static bool replace_growth(struct shape *shape, size_t variable, uint8_t growth)
{
    bool is_changed = false;
    for (struct term *term = shape->terms; term < shape->terms + shape->term_count; term++)
        if (term->growths[variable] != NO_GROWTH && term->growths[variable] != growth) {
            term->growths[variable] = growth;
            is_changed = true;
        }
    return is_changed;
}

static struct term growths_of_best(const struct search *search, struct term otherwise)
{
    for (size_t i = 0; i < search->best.term_count; i++)
        for (size_t variable = 0; variable < MOST_VARIABLES; variable++)
            if (search->best.terms[i].growths[variable] != NO_GROWTH)
                otherwise.growths[variable] = search->best.terms[i].growths[variable];
    return otherwise;
}

/* Scattered points lie on no lines, so each growth is tried in every structure. */
static struct term search_blindly(struct search *search, struct term chosen)
{
    size_t count = search->fitter.variable_count;
    for (size_t turn = 0; turn < 2 * count; turn++) {
        for (unsigned growth = 1; growth < COMMON_GROWTHS; growth++) {
            struct term changed = chosen;
            changed.growths[turn % count] = (uint8_t)growth;
            try_structures(search, changed);
        }
        chosen = growths_of_best(search, chosen);
    }
    return chosen;
}

/* Among the laws with one growth for each variable. Returns the growths that the lines suggest. */
static struct term search_plainly(struct search *search, bool is_thorough)
{
    enum { MOST_ROUNDS = 4, CLOSEST = 4 };
    size_t count = search->fitter.variable_count;
    struct shortlist lists[MOST_VARIABLES];
    struct term chosen = {0}, earlier = {0};
    bool is_blind = false;
    for (size_t variable = 0; variable < count; variable++) {
        lists[variable] = shortlist_of(search, variable);
        chosen.growths[variable] = lists[variable].growths[0];
        is_blind |= !search->lines[variable].ends.count;
    }
    if (count > 1 && is_blind && is_thorough)
        chosen = search_blindly(search, chosen);
    const struct term likeliest = chosen;
    for (int round = 0; round < MOST_ROUNDS && memcmp(&chosen, &earlier, sizeof chosen) != 0;
         round++) {
        earlier = chosen;
        try_structures(search, chosen);
        for (size_t variable = 0; variable < count; variable++) {
            struct shape start = count > 1 ? search->best : (struct shape){true, 1, {chosen}};
            for (size_t i = 0; i < lists[variable].count; i++) {
                struct shape shape = start;
                if (replace_growth(&shape, variable, lists[variable].growths[i]))
                    search_try_terms(search, &shape);
            }
            chosen = count > 1 ? growths_of_best(search, chosen) : chosen;
        }
    }
    /* A term too many may make up for a wrong growth, and then neither changes by itself. */
    for (size_t variable = 0; variable < count && count > 1 && is_thorough; variable++)
        for (size_t i = 0; i < MIN(lists[variable].count, CLOSEST); i++) {
            struct term changed = growths_of_best(search, chosen);
            changed.growths[variable] = lists[variable].growths[i];
            if (changed.growths[variable] != chosen.growths[variable])
                try_structures(search, changed);
        }
    return likeliest;
}

/* Changes one growth of one term at a time, for as long as that helps. */
static void descend(struct search *search, struct shape shape, double score)
{
    size_t variables = search->fitter.variable_count, places = shape.term_count * variables;
    for (size_t place = 0, unchanged = 0; unchanged < places; place = (place + 1) % places) {
        struct shape start = shape;
        unchanged++;
        for (unsigned growth = 0; growth < COMMON_GROWTHS; growth++) {
            struct shape changed = start;
            changed.terms[place / variables].growths[place % variables] = (uint8_t)growth;
            double new_score = search_try_terms(search, &changed);
            if (new_score < score - 0.01) {
                shape = changed;
                score = new_score;
                unchanged = 1;
            }
        }
    }
}

/* Adds the term of one variable that helps most. Returns the score. */
static double add_term(struct search *search, struct shape *shape)
{
    const struct shape start = *shape;
    double best_score = INFINITY;
    for (size_t variable = 0; variable < search->fitter.variable_count; variable++)
        for (unsigned growth = 1; growth < COMMON_GROWTHS; growth++) {
            struct shape longer = start;
            longer.terms[longer.term_count] = (struct term){0};
            longer.terms[longer.term_count++].growths[variable] = (uint8_t)growth;
            double score = search_try_terms(search, &longer);
            if (score < best_score) {
                *shape = longer;
                best_score = score;
            }
        }
    return best_score;
}

/* Tries the best law without each of its terms, and perhaps with another in that one's place. */
static void drop_terms(struct search *search, bool replaces)
{
    const struct shape start = search->best;
    for (size_t i = 0; i < start.term_count && start.term_count > 1; i++) {
        struct shape shape = start;
        shape.terms[i] = shape.terms[--shape.term_count];
        search_try_terms(search, &shape);
        if (replaces)
            add_term(search, &shape);
    }
}

/* Two growths of one variable: one in a product with the others, and one by itself. No single
 * change leads there from a law that has a growth in between. */
static void try_pairs(struct search *search, struct term product, size_t variable)
{
    bool is_alone = search->fitter.variable_count == 1;
    struct shape best = {0};
    double best_score = INFINITY;
    for (unsigned first = 1; first < COMMON_GROWTHS; first++)
        for (unsigned second = 1; second < (is_alone ? first : COMMON_GROWTHS); second++) {
            struct shape shape = {true, 2, {product}};
            shape.terms[0].growths[variable] = (uint8_t)first;
            shape.terms[1].growths[variable] = (uint8_t)second;
            double score = search_try_terms(search, &shape);
            if (score < best_score) {
                best = shape;
                best_score = score;
            }
        }
    if (!is_alone)
        descend(search, best, best_score);
}

/* Whether the best law has no rare growth, and no more terms than variables. */
static bool is_plain(const struct search *search)
{
    const struct shape *shape = &search->best;
    for (size_t i = 0; i < shape->term_count; i++)
        for (size_t variable = 0; variable < MOST_VARIABLES; variable++)
            if (shape->terms[i].growths[variable] >= COMMON_GROWTHS)
                return false;
    return shape->term_count <= search->fitter.variable_count;
}

/* Among the laws in which a variable has several growths, as in n/p + log2(p). */
static void search_widely(struct search *search, struct term likeliest)
{
    size_t count = search->fitter.variable_count;
    bool is_settled = count > 1 && is_plain(search) && search_explains_all(search);
    for (size_t variable = 0; variable < count && !is_settled; variable++)
        try_pairs(search, likeliest, variable);
    if (count == 1)
        return;
    for (double earlier = INFINITY; search->best_score < earlier - 1;) {
        earlier = search->best_score;
        drop_terms(search, false);
        struct shape longer = search->best;
        double score = longer.term_count < MOST_TERMS ? add_term(search, &longer) : INFINITY;
        if (search->best_score == earlier && search_explains_all(search))
            return;
        if (score > search->best_score && isfinite(score))
            descend(search, longer, score);
        descend(search, search->best, search->best_score);
        drop_terms(search, true);
    }
}

struct fitted search_law(struct search *search, const struct measurements *measurements,
                         bool is_thorough)
{
    if (!fitter_load(&search->fitter, measurements))
        return (struct fitted){{{true}}, .r_squared = NAN};
    search->best_score = INFINITY;
    search->rivals.count = 0;
    search_try_terms(search, &(struct shape){0});
    struct term likeliest = search_plainly(search, is_thorough);
    if (is_thorough)
        search_widely(search, likeliest);
    return search_conclude(search);
}
