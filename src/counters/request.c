#include "counters/request.h"

#include "base/buffer.h"
#include "base/cpu.h"
#include "counters/formula.h"
#include "counters/lookup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_GROUP = 4 };

static const struct obstacle too_many = {CAUSE_TOO_MANY,
                                         "a run takes at most 48 counters, made of 128 events",
                                         "count the rest in another run"};

struct wish *request_find(const struct request *request, const char *name)
{
    ARRAY_EACH (wish, request->wishes)
        if (!strcasecmp(wish->name, name))
            return wish;
    return NULL;
}

static bool is_same_source(const struct counter_source *a, const struct counter_source *b)
{
    return a->kind == b->kind && a->type == b->type && a->cpu == b->cpu && a->period == b->period &&
           !memcmp(a->config, b->config, sizeof a->config) && a->sampling == b->sampling &&
           a->excludes_user == b->excludes_user && a->excludes_kernel == b->excludes_kernel &&
           !a->twin == !b->twin && a->needs_slots == b->needs_slots && !strcmp(a->name, b->name);
}

/* MOST_SOURCES if there is no room. */
static uint32_t add_source(struct counter_plan *plan, struct counter_source source)
{
    uint32_t index = 0;
    while (index < plan->source_count && !is_same_source(&plan->sources[index], &source))
        index++;
    if (index == plan->source_count && index < MOST_SOURCES)
        plan->sources[plan->source_count++] = source;
    return index;
}

static bool add_terms(struct counter_plan *plan, const struct recipe *recipe)
{
    uint32_t twin = MOST_SOURCES;
    ARRAY_EACH (ingredient, recipe->ingredients) {
        struct counter_source source = ingredient->source;
        source.twin |= twin != MOST_SOURCES;
        if (source.needs_slots)
            add_source(plan, slots_for(&source));
        uint32_t index = add_source(plan, source);
        if (index == MOST_SOURCES || plan->term_count == MOST_TERMS)
            return false;
        if (twin != MOST_SOURCES) {
            plan->sources[twin].twin = (uint8_t)(index + 1);
            plan->sources[index].twin = (uint8_t)(twin + 1);
        }
        twin = ingredient->source.twin ? index : MOST_SOURCES;
        plan->terms[plan->term_count++] = (struct counter_term){
            llround(ldexp(ingredient->weight, WEIGHT_SHIFT)), index, plan->counter_count};
    }
    return true;
}

static struct obstacle add_counter(struct counter_plan *plan, const char *name,
                                   const struct recipe *recipe)
{
    struct planned_counter counter = {0};
    ARRAY_EACH (ingredient, recipe->ingredients) {
        counter.scope = ingredient->source.scope;
        if (counter.scope != recipe->ingredients.items[0].source.scope ||
            !(fabs(ingredient->weight) < 0x1p30))
            return (struct obstacle){
                CAUSE_REFUSED, "it adds a thread's counts to a node's, or has too large a factor",
                "define it as a [metric] instead"};
    }
    uint32_t sources = plan->source_count, terms = plan->term_count;
    if (plan->counter_count == MOST_COUNTERS || !add_terms(plan, recipe)) {
        plan->source_count = sources;
        plan->term_count = terms;
        return too_many;
    }
    snprintf(counter.name, sizeof counter.name, "%.*s", (int)strcspn(name, "@"), name);
    snprintf(counter.unit, sizeof counter.unit, "%s", recipe->unit ? recipe->unit : "");
    plan->counters[plan->counter_count++] = counter;
    return NO_OBSTACLE;
}

struct asking {
    struct request *request;
    struct machine *machine;
    const char *origin;
    struct obstacle obstacle; /* of the formula that is being looked at */
    size_t words;
};

static struct obstacle add_event(struct asking *asking, const char *name, size_t named_at)
{
    struct request *request = asking->request;
    const char *bare =
        arena_format(&asking->machine->strings, "%.*s", (int)strcspn(name, "@"), name);
    struct wish *known = request_find(request, bare);
    if (known) {
        known->named_at = known->named_at ? known->named_at : named_at;
        return known->obstacle;
    }
    struct wish wish = {bare, asking->origin, named_at, .counter = request->plan->counter_count};
    AUTO_RECIPE recipe = {0};
    wish.obstacle =
        obstacle_in_words(asking->machine, machine_resolve(asking->machine, name, &recipe));
    if (!wish.obstacle.cause)
        wish.obstacle = add_counter(request->plan, name, &recipe);
    ARRAY_PUSH(request->wishes, wish);
    return wish.obstacle;
}

static double try_name(void *context, const char *name)
{
    struct asking *asking = context;
    AUTO_RECIPE recipe = {0};
    if (strcasecmp(name, "time") != 0)
        asking->obstacle =
            obstacle_worse(asking->obstacle, machine_resolve(asking->machine, name, &recipe));
    return 1;
}

static double add_name(void *context, const char *name)
{
    struct asking *asking = context;
    if (strcasecmp(name, "time") != 0)
        asking->obstacle = obstacle_worse(asking->obstacle, add_event(asking, name, 0));
    return 1;
}

static void add_metric(struct asking *asking, const struct definition *definition)
{
    if (request_find(asking->request, definition->derived.name))
        return;
    struct wish wish = {definition->derived.name, asking->origin, asking->words,
                        definition->derived};
    struct obstacle best = NO_OBSTACLE;
    ARRAY_EACH (formula, definition->formulas) {
        asking->obstacle = NO_OBSTACLE;
        formula_value(wish.derived.formula = *formula, try_name, asking);
        if (!asking->obstacle.cause)
            break;
        best = obstacle_more_telling(best, asking->obstacle);
    }
    if (asking->obstacle.cause) {
        wish.obstacle = obstacle_of_definition(asking->machine, definition, best);
    } else {
        formula_value(wish.derived.formula, add_name, asking);
        wish.obstacle = asking->obstacle;
    }
    ARRAY_PUSH(asking->request->wishes, wish);
}

/* Commas within PMU/TERMS/ belong to the word. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, ",; \t\r\n{}/");
    const char *closing =
        text[length] == '/' && !memchr(text, ':', length) ? strchr(text + length + 1, '/') : NULL;
    length = closing ? (size_t)(closing - text) : length;
    return length + strcspn(text + length, ",; \t\r\n{}");
}

static struct error *add_list(struct asking *asking, const char *list, unsigned depth)
{
    for (size_t length; *(list += strspn(list, ",; \t\r\n{}")); list += length) {
        length = word_length(list);
        if (length >= COUNTER_NAME_SIZE)
            return error_new("the name '%.30s...' is longer than %d characters", list,
                             COUNTER_NAME_SIZE - 1);
        if (++asking->words > MOST_WISHES)
            return error_new("the list has more than %d names", MOST_WISHES);
        const char *name = arena_format(&asking->machine->strings, "%.*s", (int)length, list);
        const struct definition *definition = catalog_find(&asking->machine->catalog, name);
        if (!depth)
            asking->origin = name;
        if (!definition || definition->kind == DEFINES_EVENT)
            add_event(asking, name, asking->words);
        else if (definition->kind == DEFINES_METRIC)
            add_metric(asking, definition);
        else if (depth < DEEPEST_GROUP)
            TRY(add_list(asking, definition->members, depth + 1));
        else
            return error_new("%s:%u: the group %s contains itself, or lies more than %d deep",
                             definition->file, definition->line, name, DEEPEST_GROUP);
    }
    return NULL;
}

struct error *request_make(struct request *request, struct machine *machine, const char *list)
{
    *request = (struct request){allocate(1, sizeof *request->plan)};
    snprintf(request->plan->sysfs, sizeof request->plan->sysfs, "%s", machine->sysfs);
    request->plan->cpu_signature = cpu_signature();
    TRY(add_list(&(struct asking){request, machine}, list, 0));
    if (!request->wishes.count)
        return error_new("the list is empty; name events or groups, as in ipc,page-faults");
    trial_form_groups(request->plan);
    return NULL;
}

void request_free(struct request *request)
{
    free(request->plan);
    free(request->wishes.items);
}

static bool has_obstacle(const struct wish *wish, const struct obstacle *obstacle)
{
    return wish->named_at && wish->obstacle.cause &&
           !strcmp(wish->obstacle.reason, obstacle->reason);
}

/* A group that fails as a whole goes by its own name. Null if an earlier wish has given that. */
static const char *name_in_warning(const struct request *request, const struct wish *wish)
{
    bool is_first = true;
    ARRAY_EACH (other, request->wishes) {
        if (other->origin != wish->origin || !other->named_at)
            continue;
        if (!has_obstacle(other, &wish->obstacle))
            return wish->name;
        is_first &= other >= wish;
    }
    return is_first ? wish->origin : NULL;
}

const char **request_warnings(const struct request *request, struct machine *machine)
{
    const char **warnings =
        arena_allocate(&machine->strings, (request->wishes.count + 1) * sizeof *warnings);
    size_t count = 0;
    AUTO_FREE bool *is_told = allocate(request->wishes.count, sizeof *is_told);
    ARRAY_EACH (first, request->wishes) {
        if (!has_obstacle(first, &first->obstacle) || is_told[first - request->wishes.items])
            continue;
        AUTO_BUFFER names = {0};
        ARRAY_EACH (wish, request->wishes) {
            if (!has_obstacle(wish, &first->obstacle))
                continue;
            is_told[wish - request->wishes.items] = true;
            const char *name = name_in_warning(request, wish);
            if (name)
                buffer_add(&names, "%s%s", names.length ? ", " : "", name);
        }
        warnings[count++] = arena_format(&machine->strings, "cannot count %s: %s; %s", names.text,
                                         first->obstacle.reason, first->obstacle.remedy);
    }
    return warnings;
}
