#include "model/patching/routine.h"

#include <string.h>

enum { FUNCTION_ALIGNMENT = 16, SHORT_REACH = 130, LONGEST_TABLE = 1 << 16, MOST_PARTS = 8 };

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct instruction *)left)->address,
                   ((const struct instruction *)right)->address);
}

struct instruction *routine_find(const struct routine *routine, uint64_t address)
{
    return bsearch(&(struct instruction){address}, routine->instructions.items,
                   routine->instructions.count, sizeof(struct instruction), by_address);
}

struct instruction *routine_before(const struct routine *routine, const struct instruction *at)
{
    return at > routine->instructions.items && instruction_end(at - 1) == at->address
               ? (struct instruction *)at - 1
               : NULL;
}

struct instruction *routine_after(const struct routine *routine, const struct instruction *at)
{
    return at + 1 < routine->instructions.items + routine->instructions.count &&
                   instruction_end(at) == at[1].address
               ? (struct instruction *)at + 1
               : NULL;
}

struct instruction *routine_destination(const struct routine *routine,
                                        const struct instruction *from)
{
    return instruction_jumps_directly(from) && !from->departure
               ? routine_find(routine, from->target)
               : NULL;
}

static bool contains(const struct routine *routine, uint64_t address)
{
    ARRAY_EACH (part, routine->parts)
        if (part->start <= address && address < part->end)
            return true;
    return false;
}

static void add_padding(struct routine *routine, uint64_t address)
{
    const struct image *image = routine->survey->image;
    struct instruction filler;
    for (uint64_t limit = ROUND_UP(address, FUNCTION_ALIGNMENT);
         address < limit && !survey_range_at(routine->survey, address) &&
         !image_symbol_at(image, address) && instruction_decode(image, address, limit, &filler) &&
         filler.is_filler;
         address += filler.size)
        ARRAY_PUSH(routine->instructions, filler);
}

static const char *add_part(struct routine *routine, uint64_t start, uint64_t end)
{
    if (routine->parts.count == MOST_PARTS || contains(routine, start) ||
        contains(routine, end - 1))
        return "it shares code with other functions";
    ARRAY_PUSH(routine->parts, (struct routine_part){start, end});
    enum flow last = FLOW_NEXT;
    struct instruction instruction;
    for (uint64_t address = start; address < end; address += instruction.size) {
        if (!instruction_decode(routine->survey->image, address, end, &instruction))
            return "it holds bytes that are no instructions";
        ARRAY_PUSH(routine->instructions, instruction);
        last = instruction.is_filler ? last : instruction.flow;
    }
    if (last == FLOW_NEXT || last == FLOW_BRANCH)
        return "it runs on into the code after it";
    if (last != FLOW_CALL)
        add_padding(routine, end);
    ARRAY_SORT(routine->instructions, by_address);
    return NULL;
}

static bool uses_red_zone(const struct routine *routine)
{
    ARRAY_EACH (instruction, routine->instructions)
        if (instruction->uses_red_zone)
            return true;
    return false;
}

/* As solve is to solve.part.0, for the suffix ".part.". */
static bool is_offshoot(const struct routine *routine, const char *name, const char *suffix)
{
    size_t stem = strcspn(routine->symbol->name, ".@");
    return !strncmp(name, routine->symbol->name, stem) && name[stem] == '.' && strstr(name, suffix);
}

/* Clang sends what cannot happen to the address just past the function. */
static bool is_never_taken(const struct routine *routine, const struct instruction *jump)
{
    const struct survey *survey = routine->survey;
    return contains(routine, jump->target - 1) && !survey_is_frameless(survey, jump->address) &&
           (!survey_range_at(survey, jump->target) || survey_is_frameless(survey, jump->target));
}

/* A jump out of the known parts is a tail call, or shows another part. */
static const char *follow(struct routine *routine, struct instruction *jump)
{
    const struct survey *survey = routine->survey;
    const struct unwound_range *range = survey_range_at(survey, jump->target);
    const struct image_symbol *callee = image_symbol_at(survey->image, jump->target);
    const struct image_symbol *owner = range ? image_symbol_at(survey->image, range->start) : NULL;
    if (owner && strstr(owner->name, ".cold"))
        return add_part(routine, range->start, range->end);
    if (is_never_taken(routine, jump))
        return NULL;
    /* In a stripped binary, doubt is settled for a part: that is safe even if it is a function. */
    bool seems_function = range && range->start == jump->target && jump->flow == FLOW_JUMP &&
                          survey_is_frameless(survey, jump->target) && !uses_red_zone(routine);
    if (survey_is_frameless(survey, jump->address) &&
        (callee || seems_function || image_is_in_plt(survey->image, jump->target))) {
        jump->departure =
            callee && is_offshoot(routine, callee->name, ".part.") ? HANDS_OVER : LEAVES;
        return NULL;
    }
    return range && !owner && !image_is_in_plt(survey->image, jump->target)
               ? add_part(routine, range->start, range->end)
               : "it jumps into the middle of another function";
}

static const char *find_parts(struct routine *routine)
{
    for (size_t i = 0; i < routine->instructions.count; i++) {
        struct instruction *jump = &routine->instructions.items[i];
        if (!instruction_jumps_directly(jump) || jump->departure || contains(routine, jump->target))
            continue;
        size_t known = routine->parts.count;
        const char *reason = follow(routine, jump);
        if (reason)
            return reason;
        if (routine->parts.count != known)
            i = SIZE_MAX; /* the instructions have moved, so start again */
    }
    return NULL;
}

/* Whether the address is that of an instruction past the entry. */
static bool pin(struct routine *routine, uint64_t address)
{
    struct instruction *instruction = routine_find(routine, address);
    if (instruction)
        instruction->is_pinned = true;
    return instruction && address != routine->symbol->start;
}

static void pin_neighbours_targets(struct routine *routine, const struct routine_part *part)
{
    const struct survey *survey = routine->survey;
    for (size_t i = survey_first_range(survey, part->start - MIN(part->start, SHORT_REACH));
         i < survey->ranges.count && survey->ranges.items[i].start < part->end + SHORT_REACH; i++) {
        const struct unwound_range *range = &survey->ranges.items[i];
        struct instruction other;
        for (uint64_t address = range->start;
             address < MIN(range->end, part->end + SHORT_REACH) && !contains(routine, address) &&
             instruction_decode(survey->image, address, range->end, &other);
             address += other.size)
            pin(routine, other.target);
    }
}

/* Sets *has_labels if data points into the part. */
static const char *pin_ways_in(struct routine *routine, const struct routine_part *part,
                               bool *has_labels)
{
    const struct survey *survey = routine->survey;
    const struct image *image = survey->image;
    pin(routine, part->start);
    for (size_t i = image_first_symbol(image, part->start);
         i < image->symbols.count && image->symbols.items[i].start < part->end; i++)
        pin(routine, image->symbols.items[i].start);
    for (size_t i = survey_first_reference(survey, part->start);
         i < survey->references.count && survey->references.items[i].target < part->end; i++) {
        const struct reference *reference = &survey->references.items[i];
        if (!reference->source)
            *has_labels |= pin(routine, reference->target);
        else if (!contains(routine, reference->source))
            pin(routine, reference->target);
    }
    pin_neighbours_targets(routine, part);
    AUTO_FREE address_list pads = {0};
    for (size_t i = survey_first_range(survey, part->start);
         i < survey->ranges.count && survey->ranges.items[i].start < part->end; i++)
        if (!survey_landing_pads(survey, &survey->ranges.items[i], &pads))
            return "its exception table cannot be read";
    ARRAY_EACH (pad, pads)
        pin(routine, *pad);
    return NULL;
}

/* Reads what may be a switch's table of distances from `base`, for as long as it looks like one. */
static bool pin_table(struct routine *routine, uint64_t table, uint64_t base)
{
    const struct image *image = routine->survey->image;
    bool found = false;
    const uint8_t *entry;
    for (int32_t i = 0, distance; i < LONGEST_TABLE && (entry = image_bytes(image, table, 4));
         i++, table += sizeof distance) {
        memcpy(&distance, entry, sizeof distance);
        uint64_t target = base + (uint64_t)distance;
        if (!image_is_code(image, target) ||
            (contains(routine, target) && !routine_find(routine, target)))
            break;
        found |= pin(routine, target);
    }
    return found;
}

/* Returns whether there are any: the places that the function's own indirect jumps may go to. */
static bool pin_labels(struct routine *routine)
{
    bool jumps_indirectly = false, found = false;
    AUTO_FREE address_list labels = {0};
    ARRAY_EACH (instruction, routine->instructions) {
        jumps_indirectly |= instruction->flow == FLOW_INDIRECT_JUMP;
        if (pin(routine, instruction->operand))
            ARRAY_PUSH(labels, instruction->operand);
        if (routine->survey->image->low && pin(routine, instruction->constant))
            ARRAY_PUSH(labels, instruction->constant);
    }
    ARRAY_EACH (instruction, routine->instructions) {
        uint64_t table = instruction->operand ? instruction->operand : instruction->constant;
        if (!jumps_indirectly || !table || contains(routine, table))
            continue;
        found |= instruction->operand && pin_table(routine, table, table);
        ARRAY_EACH (label, labels)
            pin_table(routine, table, *label);
    }
    return found || labels.count;
}

static bool points_into(const struct routine *routine, uint64_t address)
{
    const uint8_t *bytes = image_bytes(routine->survey->image, address, 8);
    uint64_t pointer = 0;
    if (bytes && address)
        memcpy(&pointer, bytes, sizeof pointer);
    return pointer != routine->symbol->start && contains(routine, pointer);
}

/* Looks back along the straight code before an indirect jump. */
static bool target_is_sum(const struct routine *routine, const struct instruction *jump)
{
    for (const struct instruction *at = routine_before(routine, jump);
         jump->jump_register && at && instruction_falls_through(at);
         at = routine_before(routine, at))
        if (at->written == jump->jump_register)
            return at->is_sum && !at->operand;
    return false;
}

static bool follows_epilogue(const struct routine *routine, const struct instruction *jump)
{
    for (const struct instruction *at = routine_before(routine, jump);
         at && at->flow == FLOW_NEXT && !at->is_filler; at = routine_before(routine, at))
        if (!survey_is_frameless(routine->survey, at->address))
            return true;
    return false;
}

static const char *judge_indirect_jump(const struct routine *routine, struct instruction *jump,
                                       bool has_labels)
{
    bool is_switch = !survey_is_frameless(routine->survey, jump->address) ||
                     target_is_sum(routine, jump) || points_into(routine, jump->constant);
    if (is_switch)
        return has_labels ? NULL : "it jumps to an address that it computes";
    if (jump->uses_red_zone || (has_labels && !jump->operand && !follows_epilogue(routine, jump)))
        return "it has an indirect jump that may or may not leave it";
    jump->departure = LEAVES;
    return NULL;
}

static const char *find_departures(struct routine *routine, bool has_labels)
{
    ARRAY_EACH (instruction, routine->instructions) {
        const char *reason = NULL;
        if (instruction->flow == FLOW_RETURN) {
            instruction->departure = LEAVES;
            if (!survey_is_frameless(routine->survey, instruction->address))
                reason = "it returns with an unusual stack";
        } else if (instruction->flow == FLOW_INDIRECT_JUMP) {
            reason = judge_indirect_jump(routine, instruction, has_labels);
        } else if (contains(routine, instruction->target)) {
            if (!routine_find(routine, instruction->target))
                reason = "it jumps into the middle of an instruction";
            else if (instruction->flow == FLOW_CALL && pin(routine, instruction->target))
                reason = "it calls into itself";
        }
        if (reason)
            return reason;
    }
    return NULL;
}

/* Code that nothing is known to reach is padding if it does nothing, and else has a hidden way in.
 */
static void pin_the_rest(struct routine *routine)
{
    AUTO_FREE bool *is_target = allocate(routine->instructions.count, sizeof *is_target);
    ARRAY_EACH (instruction, routine->instructions) {
        const struct instruction *destination = routine_destination(routine, instruction);
        if (destination)
            is_target[destination - routine->instructions.items] = true;
    }
    ARRAY_EACH (instruction, routine->instructions) {
        const struct instruction *before = routine_before(routine, instruction);
        instruction->is_pinned |= before && before->flow == FLOW_CALL;
        if (instruction->is_pinned || is_target[instruction - routine->instructions.items] ||
            (before && instruction_falls_through(before)))
            continue;
        instruction->is_padding = instruction->is_filler;
        instruction->is_pinned = !instruction->is_filler;
        instruction->is_movable |= instruction->is_padding;
    }
}

const char *routine_read(struct routine *routine, const struct survey *survey,
                         const struct image_symbol *symbol)
{
    *routine = (struct routine){survey, symbol};
    const struct unwound_range *range = survey_range_at(survey, symbol->start);
    if (symbol->is_resolver)
        return "its code is chosen when the library is loaded";
    if (!range)
        return "it has no unwind information";
    if (!survey_is_frameless(survey, symbol->start) || symbol->start == survey->image->entry_point)
        return "it is not entered by a call";
    const char *reason =
        add_part(routine, symbol->start, symbol->size ? symbol->start + symbol->size : range->end);
    if (reason || (reason = find_parts(routine)))
        return reason;
    bool has_labels = pin_labels(routine);
    ARRAY_EACH (part, routine->parts)
        if ((reason = pin_ways_in(routine, part, &has_labels)))
            return reason;
    if ((reason = find_departures(routine, has_labels)))
        return reason;
    pin_the_rest(routine);
    return NULL;
}

void routine_free(struct routine *routine)
{
    free(routine->parts.items);
    free(routine->instructions.items);
}
