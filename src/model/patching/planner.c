#include "model/patching/planner.h"

#include "base/buffer.h"
#include "base/text.h"
#include "model/binary.h"
#include "model/names.h"
#include "model/patching/trampoline.h"
#include "store/stub_layout.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { MOST_NAMED_REFUSALS = 10 };

struct planner {
    const struct rules *rules;
    uint8_t *matched;
    struct image *image;
    struct binary *binary; /* null unless the image has hooks */
    struct survey survey;  /* opened when it is first needed */
    struct trampolines trampolines;
    ARRAY(struct plan_range) ranges;
    struct buffer problems, refusals; /* a line each */
    size_t refusal_count;
};

/* The symbols of one function. */
struct aliases {
    const struct image_symbol *first, *end;
};

/* Without a clone's suffix or a version. */
static int stem_length(const char *symbol)
{
    return 1 + (int)strcspn(symbol + 1, ".@");
}

/* Forgives more than a filter does: a C++ name may lack its parameters and outer namespaces. */
static bool is_chosen_symbol(struct planner *planner, const char *symbol)
{
    AUTO_FREE char *mangled = format_string("%.*s", stem_length(symbol), symbol);
    AUTO_FREE char *name = name_from_symbol(symbol, false);
    AUTO_FREE char *fortran_name = text_after(symbol, "_Z") ? NULL : name_from_symbol(symbol, true);
    AUTO_FREE char *qualified = format_string("%.*s", (int)strcspn(name, "("), name);
    AUTO_FREE char *shortened = name_shortened(name);
    const char *const spellings[] = {name, mangled, fortran_name, qualified, shortened};
    bool chosen = false;
    uint8_t *matched = planner->matched;
    RULES_EACH (rule, planner->rules) {
        for (size_t i = 0; rule->subject == RULE_PROBE && i < COUNT_OF(spellings); i++)
            if (spellings[i] && rule_matches(rule, spellings[i]))
                *matched = chosen = true;
        matched++;
    }
    return chosen;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !text_after(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* The alias that the user has chosen, or null. */
static const struct image_symbol *find_chosen(struct planner *planner, struct aliases aliases)
{
    static const char *const own_stubs[] = {"__fentry__", "__return__", "__cyg_profile_func_",
                                            "stave_",     "__wrap_",    NULL};
    const struct image_symbol *chosen = NULL;
    for (const struct image_symbol *symbol = aliases.first; symbol < aliases.end; symbol++)
        if (!strstr(symbol->name, ".cold") &&
            !(planner->binary && has_any_prefix(symbol->name, own_stubs)) &&
            is_chosen_symbol(planner, symbol->name) && (!chosen || chosen->name[0] == '_'))
            chosen = symbol;
    return chosen;
}

static enum trampoline_notice notice_of(struct aliases aliases)
{
    for (const struct image_symbol *symbol = aliases.first; symbol < aliases.end; symbol++) {
        AUTO_FREE char *name = format_string("%.*s", (int)strcspn(symbol->name, "@"), symbol->name);
        if (!strcmp(name, "__cxa_begin_catch"))
            return NOTICE_CATCH;
        if (!strcmp(name, "siglongjmp") || !strcmp(name, "__longjmp_chk"))
            return NOTICE_LONG_JUMP;
    }
    return NOTICE_NONE;
}

static bool calls_hooks(const struct image *image, const struct image_symbol *symbol)
{
    const uint8_t *code = image_bytes(image, symbol->start, symbol->size);
    for (uint64_t at = 0; code && at + CALL_SIZE <= symbol->size; at += CALL_ALIGNMENT) {
        int64_t distance;
        for (uint64_t stub = 0; call_is_at(code + at, &distance) && stub < STUB_COUNT; stub++) {
            const uint8_t *stubs = image_bytes(
                image, symbol->start + at + (uint64_t)distance - stub * STUB_SPACING, STUBS_SIZE);
            if (stubs && stubs_are_at(stubs))
                return true;
        }
    }
    return false;
}

static bool is_excluded(struct planner *planner, struct aliases aliases)
{
    struct source_place chain[BINARY_DEEPEST_INLINING] = {0};
    binary_look_up(planner->binary, aliases.first->start, true, chain);
    AUTO_FREE char *function = chain[0].function;
    AUTO_FREE char *file = chain[0].file;
    AUTO_ARRAY(const char *) mangled_names = {0};
    CLEANUP(arena_free) struct arena strings = {0};
    for (const struct image_symbol *symbol = aliases.first; symbol < aliases.end; symbol++)
        ARRAY_PUSH(mangled_names,
                   arena_format(&strings, "%.*s", stem_length(symbol->name), symbol->name));
    struct rule_target target = {function ? function : aliases.first->name, file,
                                 mangled_names.items, mangled_names.count};
    return rules_exclude(planner->rules, target, planner->matched);
}

static void refuse(struct planner *planner, const struct image_symbol *symbol, const char *reason)
{
    AUTO_FREE char *name = name_from_symbol(symbol->name, false);
    buffer_add(&planner->refusals, "%s: %s\n", name, reason);
    if (++planner->refusal_count <= MOST_NAMED_REFUSALS)
        buffer_add(&planner->problems,
                   "not_probed --probe left %s in %s alone, because %s; to count its visits, build "
                   "it with `stave cc`\n",
                   name, text_base_name(planner->image->identity->path), reason);
}

static void patch(struct planner *planner, struct aliases aliases,
                  const struct image_symbol *chosen)
{
    enum trampoline_notice notice = notice_of(aliases);
    if (!chosen && !notice)
        return;
    if (!planner->survey.image)
        survey_open(&planner->survey, planner->image);
    const char *reason =
        chosen ? trampolines_add(&planner->trampolines, &planner->survey, chosen, true, notice)
               : NULL;
    if (reason)
        refuse(planner, chosen, reason);
    if (notice && (reason || !chosen) &&
        (reason = trampolines_add(&planner->trampolines, &planner->survey, aliases.first, false,
                                  notice)))
        buffer_add(&planner->problems,
                   "not_probed a function that %s leaves is charged until the next probe fires: %s "
                   "cannot be patched, because %s\n",
                   notice == NOTICE_CATCH ? "an exception" : "longjmp", aliases.first->name,
                   reason);
}

static void plan_function(struct planner *planner, struct aliases aliases, bool probing)
{
    const struct image_symbol *chosen = probing ? find_chosen(planner, aliases) : NULL;
    if (planner->binary && calls_hooks(planner->image, aliases.first)) {
        enum plan_verdict verdict = is_excluded(planner, aliases) ? PLAN_EXCLUDED : PLAN_INCLUDED;
        ARRAY_PUSH(planner->ranges,
                   (struct plan_range){aliases.first->start, (uint32_t)aliases.first->size,
                                       chosen ? PLAN_CHOSEN : verdict});
    } else if (probing) {
        patch(planner, aliases, chosen);
    }
}

static void plan_functions(struct planner *planner)
{
    struct image *image = planner->image;
    bool probing = rules_have_probes(planner->rules);
    if (image_has_hooks(image))
        planner->binary = binary_open(image->identity);
    if (!probing && !planner->binary)
        return;
    image_read_symbols(image);
    for (size_t first = 0, end; first < image->symbols.count; first = end) {
        end = image_first_symbol(image, image->symbols.items[first].start + 1);
        plan_function(planner,
                      (struct aliases){image->symbols.items + first, image->symbols.items + end},
                      probing);
    }
}

struct error *planner_publish(const char *directory, const char *name, const void *content,
                              size_t size)
{
    /* Process ids repeat from node to node. */
    uint64_t unique = (uint64_t)getpid();
    getentropy(&unique, sizeof unique);
    AUTO_FREE char *path = format_string("%s/%s", directory, name);
    AUTO_FREE char *draft = format_string("%s.%" PRIx64, path, unique);
    FILE *file = fopen(draft, "wxe");
    bool written = file && fwrite(content, 1, size, file) == size;
    if (file && !fclose(file) && written && !rename(draft, path))
        return NULL;
    struct error *error = error_new("cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return error;
}

static void put(FILE *out, const void *items, size_t count, size_t size)
{
    if (count)
        fwrite(items, size, count, out);
}
#define PUT_ARRAY(out, array) put(out, (array).items, (array).count, sizeof *(array).items)

static struct error *write_plan(struct planner *planner, const char *directory, const char *name)
{
    if (planner->refusal_count > MOST_NAMED_REFUSALS) {
        AUTO_FREE char *list = format_string("%s.refused", name);
        TRY(planner_publish(directory, list, planner->refusals.text, planner->refusals.length));
        buffer_add(&planner->problems,
                   "not_probed --probe left %zu more functions in %s alone; %s/%s lists them\n",
                   planner->refusal_count - MOST_NAMED_REFUSALS,
                   text_base_name(planner->image->identity->path), directory, list);
    }
    for (size_t i = 0; i < planner->problems.length; i++)
        if (planner->problems.text[i] == '\n')
            planner->problems.text[i] = '\0';
    const struct trampolines *trampolines = &planner->trampolines;
    AUTO_FREE uint8_t *ignored = allocate(rules_count(planner->rules), 1);
    bool excludes_nameless =
        rules_exclude(planner->rules, rule_target_named(&(const char *){""}, NULL),
                      planner->binary ? planner->matched : ignored);
    struct plan plan = {planner->image->low,
                        planner->image->high,
                        (uint32_t)planner->ranges.count,
                        (uint32_t)trampolines->patches.count,
                        (uint32_t)trampolines->fixups.count,
                        (uint32_t)trampolines->origins.count,
                        (uint32_t)trampolines->code.count,
                        (uint32_t)planner->problems.length,
                        excludes_nameless ? PLAN_EXCLUDED : PLAN_INCLUDED};
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&content, &size);
    if (!out)
        return error_new("cannot make a plan: %s", strerror(errno));
    put(out, &plan, 1, sizeof plan);
    PUT_ARRAY(out, planner->ranges);
    PUT_ARRAY(out, trampolines->patches);
    PUT_ARRAY(out, trampolines->fixups);
    PUT_ARRAY(out, trampolines->origins);
    PUT_ARRAY(out, trampolines->code);
    put(out, planner->problems.text, planner->problems.length, 1);
    fclose(out);
    return planner_publish(directory, name, content, size);
}

static void planner_free(struct planner *planner)
{
    free(planner->matched);
    binary_close(planner->binary);
    survey_close(&planner->survey);
    trampolines_free(&planner->trampolines);
    free(planner->ranges.items);
    free(planner->problems.text);
    free(planner->refusals.text);
}

static struct error *make_plan(struct image *image, const struct rules *rules,
                               const char *directory, const char *name, int matched_file)
{
    size_t count = rules_count(rules);
    CLEANUP(planner_free) struct planner planner = {rules, allocate(count, 1), image};
    plan_functions(&planner);
    TRY(write_plan(&planner, directory, name));
    /* Byte by byte, since the runtime writes here too. */
    for (size_t i = 0; i < count; i++)
        if (planner.matched[i] && pwrite(matched_file, &planner.matched[i], 1, (off_t)i) != 1)
            return error_new("cannot write in %s: %s", directory, strerror(errno));
    return NULL;
}

struct error *planner_prepare(const char *directory, const struct rules *rules, const char *binary)
{
    CLEANUP(image_close) struct image image;
    if (!image_open(&image, binary))
        return NULL;
    AUTO_FREE char *name = format_string("%" PRIx64 PLAN_SUFFIX, plan_identity(image.identity));
    AUTO_FREE char *path = format_string("%s/%s", directory, name);
    if (!access(path, F_OK))
        return NULL;
    AUTO_FREE char *matched_path = format_string("%s/" PLAN_MATCHED_FILE, directory);
    int matched_file = open(matched_path, O_RDWR | O_CLOEXEC);
    if (matched_file < 0)
        return error_new("cannot write %s: %s", matched_path, strerror(errno));
    /* The lock only spares the other ranks the same work. */
    fcntl(matched_file, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    struct error *error =
        access(path, F_OK) ? make_plan(&image, rules, directory, name, matched_file) : NULL;
    close(matched_file);
    return error;
}
