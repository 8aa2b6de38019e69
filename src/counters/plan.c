#include "counters/plan.h"

#include "base/text.h"

/* Each byte in hex and a dot; a run of zeros as a dash and its length. */
void counter_plan_encode(const struct counter_plan *plan, char *word)
{
    const uint8_t *bytes = (const uint8_t *)plan;
    struct text text = text_in(word, PLAN_TEXT_SIZE);
    for (size_t at = 0; at < sizeof *plan;) {
        size_t zeros = 0;
        while (at + zeros < sizeof *plan && !bytes[at + zeros])
            zeros++;
        text_add(&text, zeros ? "-" : ".");
        text_add_number(&text, zeros ? zeros : bytes[at], 16);
        at += MAX(zeros, 1);
    }
}

static bool is_sound(const struct counter_plan *plan)
{
    if (plan->source_count > MOST_SOURCES || plan->term_count > MOST_TERMS ||
        plan->counter_count > MOST_COUNTERS)
        return false;
    PLAN_EACH_TERM (term, plan)
        if (term->source >= plan->source_count || term->counter >= plan->counter_count)
            return false;
    return true;
}

bool counter_plan_decode(struct counter_plan *plan, const char *word)
{
    size_t at = 0;
    while (*word && at < sizeof *plan) {
        bool is_run = *word++ == '-';
        uint64_t number = text_take_number(&word, 16);
        if (!is_run)
            ((uint8_t *)plan)[at] = (uint8_t)number;
        at += is_run ? number : 1;
    }
    return !*word && at == sizeof *plan && is_sound(plan);
}
