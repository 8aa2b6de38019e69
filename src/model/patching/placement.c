#include "model/patching/placement.h"

#include "store/plan.h"

static const char no_room[] = "its entry or one of its returns has no room for a jump";

static void mark_needed_jumps(struct routine *routine)
{
    ARRAY_EACH (instruction, routine->instructions) {
        const struct instruction *before = routine_before(routine, instruction);
        instruction->needs_jump = instruction->is_moved &&
                                  (instruction->is_pinned || (before && !before->is_moved &&
                                                              instruction_falls_through(before)));
    }
    ARRAY_EACH (instruction, routine->instructions) {
        struct instruction *destination =
            instruction->is_moved ? NULL : routine_destination(routine, instruction);
        if (destination && destination->is_moved)
            destination->needs_jump = true;
    }
}

/* The bytes that a jump here may take. The obstacle is what ends them; null at the end of a part.
 */
static size_t room_at(const struct routine *routine, const struct instruction *instruction,
                      struct instruction **obstacle)
{
    size_t room = instruction->size;
    for (*obstacle = routine_after(routine, instruction);
         *obstacle && (*obstacle)->is_moved && !(*obstacle)->needs_jump && room < PLAN_NEAR_JUMP;
         *obstacle = routine_after(routine, *obstacle))
        room += (*obstacle)->size;
    return room;
}

static bool leads_to(const struct instruction *from, const struct instruction *to)
{
    return (instruction_end(from) == to->address && instruction_falls_through(from)) ||
           (instruction_jumps_directly(from) && !from->departure && from->target == to->address);
}

/* Moves all that leads to an instruction, so that it needs no jump; or nothing, if it cannot. */
static bool move_sources(struct routine *routine, const struct instruction *instruction)
{
    if (instruction->is_pinned)
        return false;
    ARRAY_EACH (source, routine->instructions)
        if (leads_to(source, instruction) && !source->is_movable)
            return false;
    ARRAY_EACH (source, routine->instructions)
        source->is_moved |= leads_to(source, instruction);
    return true;
}

/* False if nothing more can be done for this jump. */
static bool widen(struct routine *routine, const struct instruction *instruction,
                  struct instruction *obstacle)
{
    bool can_take = obstacle && obstacle->is_movable && !obstacle->is_pinned;
    /* Code that is only jumped to belongs to another path, which is disturbed last. */
    bool is_same_path =
        can_take && (obstacle->is_padding || instruction_falls_through(obstacle - 1));
    if (is_same_path && !obstacle->is_moved)
        return obstacle->is_moved = true;
    if (move_sources(routine, instruction))
        return true;
    if (can_take && !obstacle->is_moved)
        return obstacle->is_moved = true;
    return can_take && move_sources(routine, obstacle);
}

/* Every step moves something more, so this ends. */
static void settle(struct routine *routine)
{
    for (bool changed = true; changed;) {
        changed = false;
        mark_needed_jumps(routine);
        ARRAY_EACH (instruction, routine->instructions) {
            struct instruction *obstacle;
            if (instruction->needs_jump &&
                room_at(routine, instruction, &obstacle) < PLAN_NEAR_JUMP &&
                (changed = widen(routine, instruction, obstacle)))
                break;
        }
    }
}

static bool in_short_reach(const struct instruction *from, uint64_t address)
{
    int64_t distance = (int64_t)(address - from->address - PLAN_SHORT_JUMP);
    return distance >= INT8_MIN && distance <= INT8_MAX;
}

static bool is_free(const struct routine *routine, const placed_jumps *jumps,
                    const struct instruction *holder, uint64_t address)
{
    for (; holder && (holder->is_moved || holder->is_padding);
         holder = routine_after(routine, holder))
        if (instruction_end(holder) >= address + PLAN_NEAR_JUMP)
            break;
    if (!holder || !(holder->is_moved || holder->is_padding))
        return false;
    ARRAY_EACH (jump, *jumps)
        if ((jump->address && address < jump->address + PLAN_NEAR_JUMP &&
             jump->address < address + PLAN_NEAR_JUMP) ||
            (address < jump->instruction->address + PLAN_SHORT_JUMP &&
             jump->instruction->address < address + PLAN_NEAR_JUMP))
            return false;
    return true;
}

static uint64_t find_free_bytes(const struct routine *routine, const placed_jumps *jumps,
                                const struct instruction *from)
{
    ARRAY_EACH (holder, routine->instructions)
        for (uint64_t address = holder->address; address < instruction_end(holder); address++)
            if (in_short_reach(from, address) && is_free(routine, jumps, holder, address))
                return address;
    return 0;
}

/* Moves the nearest instruction before this one that can go, which frees its bytes in the end. */
static bool free_more_bytes(const struct routine *routine, const struct instruction *from)
{
    for (struct instruction *at = routine_before(routine, from);
         at && in_short_reach(from, at->address); at = routine_before(routine, at)) {
        const struct instruction *after = routine_after(routine, at);
        bool would_be_hemmed_in = at->is_pinned && after->is_pinned && at->size < PLAN_NEAR_JUMP;
        if (!at->is_moved && at->is_movable && !would_be_hemmed_in)
            return at->is_moved = true;
    }
    return false;
}

/* Returns the instruction whose jump finds no place, or null. */
static const struct instruction *place_jumps(const struct routine *routine, placed_jumps *jumps)
{
    jumps->count = 0;
    ARRAY_EACH (instruction, routine->instructions) {
        struct instruction *obstacle;
        if (!instruction->needs_jump)
            continue;
        size_t room = room_at(routine, instruction, &obstacle);
        if (room < PLAN_SHORT_JUMP)
            return instruction;
        ARRAY_PUSH(*jumps, (struct placed_jump){instruction,
                                                room < PLAN_NEAR_JUMP ? 0 : instruction->address});
    }
    ARRAY_EACH (jump, *jumps)
        if (!jump->address && !(jump->address = find_free_bytes(routine, jumps, jump->instruction)))
            return jump->instruction;
    return NULL;
}

const char *placement_choose(struct routine *routine, bool with_departures, placed_jumps *jumps)
{
    const struct instruction *entry = routine_find(routine, routine->symbol->start);
    ARRAY_EACH (instruction, routine->instructions) {
        /* A loop back to the first instruction must pass by the entry's hook. */
        instruction->is_moved = instruction == entry ||
                                (with_departures && instruction->departure) ||
                                routine_destination(routine, instruction) == entry;
        if (instruction->is_moved && !instruction->is_movable)
            return "it begins or ends with an instruction that cannot be moved";
    }
    for (;;) {
        settle(routine);
        const struct instruction *stuck = place_jumps(routine, jumps);
        if (!stuck)
            return NULL;
        if (!free_more_bytes(routine, stuck))
            return no_room;
    }
}
