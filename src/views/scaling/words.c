#include "base/buffer.h"
#include "views/scaling.h"

#include <math.h>
#include <string.h>

static void add_power(struct buffer *text, const char *sign, const char *name,
                      const struct growth *growth)
{
    int numerator = abs(growth->numerator);
    buffer_add(text, "%s%s", sign, name);
    if (growth->denominator > 1)
        buffer_add(text, "^(%d/%d)", numerator, growth->denominator);
    else if (numerator > 1)
        buffer_add(text, "^%d", numerator);
}

/* Without a coefficient it is written tightly, for a table. */
static void add_term(struct buffer *text, const struct design *design, const struct term *term,
                     bool has_coefficient)
{
    const char *times = has_coefficient ? " * " : " ";
    size_t start = has_coefficient ? SIZE_MAX : text->length;
    for (size_t i = 0; i < design->free_count; i++) {
        const struct growth *growth = &growths[term->growths[i]];
        if (growth->numerator > 0)
            add_power(text, text->length == start ? "" : times, design->names[i], growth);
        if (growth->logs)
            buffer_add(text, "%slog2(%s)%s", text->length == start ? "" : times, design->names[i],
                       growth->logs > 1 ? "^2" : "");
    }
    for (size_t i = 0; i < design->free_count; i++)
        if (growths[term->growths[i]].numerator < 0)
            add_power(text,
                      has_coefficient         ? " / "
                      : text->length == start ? "1/"
                                              : "/",
                      design->names[i], &growths[term->growths[i]]);
}

char *describe_law(const struct design *design, const struct law *law, int digits)
{
    struct buffer text = {0};
    if (digits && law->shape.has_constant)
        buffer_add(&text, "%.*g", digits, law->constant);
    else if (!law->shape.term_count)
        buffer_add(&text, "constant");
    else if (law->constant > 0 && law->coefficients[0] < 0)
        buffer_add(&text, "1");
    for (size_t i = 0; i < law->shape.term_count; i++) {
        bool is_negative = law->coefficients[i] < 0;
        buffer_add(&text, text.length ? " %s " : "%s", is_negative ? "-" : text.length ? "+" : "");
        if (digits)
            buffer_add(&text, "%.*g", digits, fabs(law->coefficients[i]));
        add_term(&text, design, &law->shape.terms[i], digits);
    }
    return text.text;
}

char *describe_point(const struct design *design, const double *at)
{
    struct buffer text = {0};
    for (size_t i = 0; i < design->free_count; i++)
        buffer_add(&text, "%s%s=%.10g", i ? ", " : "", design->names[i], at[i]);
    return text.text;
}

char *describe_target(const struct scaling *scaling)
{
    return describe_point(&scaling->design, scaling->target);
}

char *describe_design(const struct scaling *scaling)
{
    const struct design *design = &scaling->design;
    struct buffer text = {0};
    buffer_add(&text, "%zu runs at %zu points:", scaling->collection->digests.count,
               design->points.count);
    for (size_t i = 0; i < design->count; i++) {
        double least, most;
        scaling_extent(scaling, i, &least, &most);
        buffer_add(&text, "%s %s from %.10g to %.10g", i ? "," : "", design->names[i], least, most);
        if (i < design->free_count)
            buffer_add(&text, " (%zu values)", design->value_counts[i]);
        else
            buffer_add(&text, " (together with %s)", design->names[design->leader[i]]);
    }
    return text.text;
}

/* What goes before the metric, as in "Elapsed time". */
static const char *scaling_subject(const struct scaling *scaling)
{
    return scaling->combination == COMBINE_ELAPSED ? "Elapsed"
           : scaling->combination == COMBINE_MEAN  ? "A rank's mean"
                                                   : "All ranks'";
}

const char *fit_quality_name(const struct fitted *fitted)
{
    return fitted->error <= GOOD_ERROR ? "good" : fitted->error <= FAIR_ERROR ? "fair" : "poor";
}

char *describe_prediction(const struct scaling *scaling)
{
    const struct collection *collection = scaling->collection;
    AUTO_FREE char *target = describe_target(scaling);
    struct buffer text = {0};
    buffer_add(&text, "%s %s at %s: about %s (%s to %s).", scaling_subject(scaling),
               collection->metric, target, as_amount(collection, scaling->predicted_sum).text,
               as_amount(collection, scaling->low_sum).text,
               as_amount(collection, scaling->high_sum).text);
    if (scaling->order.count && scaling->predicted_sum > 0) {
        uint32_t first = scaling->order.items[0];
        AUTO_FREE char *name = describe_tree_path(collection->series.tree, first, true);
        buffer_add(&text, " The largest part, %s, is %s.",
                   as_percent(scaling->paths[first].predicted / scaling->predicted_sum).text, name);
    }
    return text.text;
}

static void warn_of_design(const struct design *design, struct remarks *warnings)
{
    size_t on_lines = 1;
    for (size_t i = 0; i < design->free_count; i++) {
        on_lines += design->value_counts[i] - 1;
        if (design->value_counts[i] < ENOUGH_VALUES)
            REMARK(warnings,
                   "Too few points: %s has only %zu values, and many laws fit so few. Measure %d "
                   "before you trust an exponent.",
                   design->names[i], design->value_counts[i], ENOUGH_VALUES);
    }
    if (design->free_count > 1 && design->points.count <= on_lines)
        REMARK(warnings, "Too few points to tell a sum of the parameters' effects from their "
                         "product. Add runs at other combinations of their values.");
}

static void warn_of_repetitions(const struct scaling *scaling, struct remarks *warnings)
{
    const double most_ratio = 1.5;
    ARRAY_EACH (point, scaling->design.points) {
        double least = INFINITY, most = 0;
        for (size_t i = point->first; i < point->first + point->count; i++) {
            least = fmin(least, scaling_value(scaling, WHOLE_RUN, scaling->design.order[i]));
            most = fmax(most, scaling_value(scaling, WHOLE_RUN, scaling->design.order[i]));
        }
        if (most <= most_ratio * least)
            continue;
        AUTO_FREE char *place = describe_point(&scaling->design, point->at);
        REMARK(warnings,
               "The runs at %s range from %s to %s. If they are no repetitions, tell them apart "
               "with `stave run --param`.",
               place, as_amount(scaling->collection, least).text,
               as_amount(scaling->collection, most).text);
        return;
    }
}

void scaling_warnings(const struct scaling *scaling, struct remarks *warnings)
{
    const struct collection *collection = scaling->collection;
    ARRAY_EACH (digest, collection->skipped)
        REMARK(warnings, "%s %s, and is left out.", digest->name, digest->flaw);
    warn_of_design(&scaling->design, warnings);
    warn_of_repetitions(scaling, warnings);
    double poor = 0;
    ARRAY_EACH (path, scaling->order)
        poor += scaling->paths[*path].error > FAIR_ERROR ? scaling->paths[*path].predicted : 0;
    if (poor > 0.2 * scaling->predicted_sum)
        REMARK(warnings,
               "%s of the paths' prediction comes from laws that fit poorly. The runs are noisy, "
               "or the program changes its behaviour among them.",
               as_percent(poor / scaling->predicted_sum).text);
    double ratio = scaling->predicted_sum / scaling->whole.predicted;
    AUTO_FREE char *target = describe_target(scaling);
    if (ratio > 1.5 || ratio < 1 / 1.5)
        REMARK(warnings,
               "At %s the paths' laws add up to %s, and the whole run's own law gives %s. %s",
               target, as_amount(collection, scaling->predicted_sum).text,
               as_amount(collection, scaling->whole.predicted).text,
               ratio > 1 ? "A path may grow in a way that the whole does not show yet."
                         : "Noise may hide some paths' growth; repeat the runs more often.");
}

void scaling_notes(const struct scaling *scaling, struct remarks *notes)
{
    const struct design *design = &scaling->design;
    AUTO_BUFFER reach = {0};
    for (size_t i = 0; i < design->free_count; i++) {
        double least, most, target = scaling->target[i];
        scaling_extent(scaling, i, &least, &most);
        if (target > most || target < least)
            buffer_add(&reach, "%s%s is %s times %s", reach.length ? ", and " : "",
                       design->names[i],
                       as_measure(target > most ? target / most : least / target).text,
                       target > most ? "the largest measured" : "below the smallest measured");
    }
    if (reach.length)
        REMARK(notes,
               "This is an extrapolation: %s. The ranges cover the laws that fit these runs about "
               "equally well. They cannot cover what the runs do not show, such as leaving a cache "
               "or a node, or another algorithm in MPI.",
               reach.text);
    if (!scaling->has_target)
        REMARK(notes, "To look beyond the runs, add a target such as --predict %s=%.10g.",
               design->names[0], 16 * scaling->target[0]);
    if (scaling->collection->digests.count == design->points.count &&
        collection_is_of_time(scaling->collection))
        REMARK(notes, "No point is repeated, so noise may pass for growth. Three to five runs at "
                      "each give surer laws.");
    remark_on_matching(&scaling->collection->series, notes);
}
