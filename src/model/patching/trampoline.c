#include "model/patching/trampoline.h"

#include "model/patching/placement.h"

#include <string.h>

/* A jump between two copies, whose distance is known only at the end. */
struct inner_jump {
    uint32_t end;
    const struct instruction *destination;
};

struct writer {
    struct trampolines *out;
    struct routine *routine;
    bool measured;
    ARRAY(struct inner_jump) inner_jumps;
};

static uint32_t here(const struct writer *writer)
{
    return (uint32_t)writer->out->code.count;
}

static void emit(struct writer *writer, const void *bytes, size_t size)
{
    uint32_t offset = here(writer);
    ARRAY_EXTEND(writer->out->code, offset + size);
    memcpy(writer->out->code.items + offset, bytes, size);
}

static void emit_distance(struct writer *writer, uint32_t distance)
{
    emit(writer, &distance, sizeof distance);
}

static void emit_reference(struct writer *writer, uint64_t target)
{
    ARRAY_PUSH(writer->out->fixups, (struct plan_fixup){target, here(writer), here(writer) + 4});
    emit_distance(writer, 0);
}

static void mark_origin(struct writer *writer, uint64_t address)
{
    ARRAY_PUSH(writer->out->origins, (struct plan_origin){address, here(writer)});
}

static void emit_hook(struct writer *writer, enum plan_hook hook)
{
    emit(writer, "\xff\x15", 2); /* call *hook(%rip) */
    emit_distance(writer, (uint32_t)(hook * sizeof(uint64_t)) - (here(writer) + 4));
}

/* The distance of a jump: to the instruction's copy if it has one, else to the address. */
static void emit_way_to(struct writer *writer, const struct instruction *destination,
                        uint64_t address)
{
    if (destination && destination->is_moved) {
        emit_distance(writer, 0);
        ARRAY_PUSH(writer->inner_jumps, (struct inner_jump){here(writer), destination});
    } else {
        emit_reference(writer, address);
    }
}

static void emit_copy(struct writer *writer, const struct instruction *instruction)
{
    uint32_t start = here(writer);
    emit(writer, instruction->bytes, instruction->size);
    if (instruction->operand_offset)
        ARRAY_PUSH(writer->out->fixups,
                   (struct plan_fixup){instruction->operand, start + instruction->operand_offset,
                                       here(writer)});
}

/* As a push and a jump, so that exceptions and unwinders find the original return address. */
static void emit_call(struct writer *writer, const struct instruction *call)
{
    enum { CALL_TO_JUMP = (4 ^ 2) << 3 }; /* in the ModRM byte */
    emit(writer, "\xff\x35", 2);          /* push address(%rip) */
    emit_distance(writer, call->target ? PLAN_NEAR_JUMP : call->size);
    /* The stack is now that of any function's first instruction. */
    mark_origin(writer, call->target ? call->target : writer->routine->symbol->start);
    if (call->target) {
        emit(writer, "\xe9", 1);
        emit_reference(writer, call->target);
    } else {
        emit_copy(writer, call);
        writer->out->code.items[here(writer) - call->size + call->modrm_offset] ^= CALL_TO_JUMP;
    }
    ARRAY_PUSH(writer->out->fixups, (struct plan_fixup){instruction_end(call), here(writer), 0});
    emit(writer, &(uint64_t){0}, sizeof(uint64_t));
}

static void emit_instruction(struct writer *writer, const struct instruction *instruction)
{
    enum { HOOK_CALL_SIZE = 6 };
    bool departs = writer->measured && instruction->departure;
    if (departs && instruction->flow == FLOW_BRANCH) /* skips the hook and the jump */
        emit(writer,
             (uint8_t[]){0x70 | (instruction->condition ^ 1), HOOK_CALL_SIZE + PLAN_NEAR_JUMP}, 2);
    if (departs)
        emit_hook(writer,
                  instruction->departure == HANDS_OVER ? PLAN_HOOK_HAND_OVER : PLAN_HOOK_LEAVE);
    if (instruction_jumps_directly(instruction)) {
        if (instruction->flow == FLOW_BRANCH && !departs)
            emit(writer, (uint8_t[]){0x0f, 0x80 | instruction->condition}, 2);
        else
            emit(writer, "\xe9", 1);
        emit_way_to(writer, routine_destination(writer->routine, instruction), instruction->target);
    } else if (instruction->flow == FLOW_CALL) {
        emit_call(writer, instruction);
    } else {
        emit_copy(writer, instruction);
    }
    const struct instruction *next = routine_after(writer->routine, instruction);
    if (instruction->flow != FLOW_CALL && instruction_falls_through(instruction) &&
        !(next && next->is_moved && next->address != writer->routine->symbol->start)) {
        mark_origin(writer, instruction_end(instruction));
        emit(writer, "\xe9", 1);
        emit_reference(writer, instruction_end(instruction));
    }
}

static void emit_entry(struct writer *writer, enum trampoline_notice notice)
{
    if (notice == NOTICE_CATCH)
        emit_hook(writer, PLAN_HOOK_CAUGHT);
    if (writer->measured) {
        emit_hook(writer, PLAN_HOOK_ENTER);
        emit(writer, "\x0f\x1f\x05", PLAN_MARKER_SIZE - 4); /* nopl function(%rip) */
        emit_reference(writer, writer->routine->symbol->start);
    }
    if (notice == NOTICE_LONG_JUMP)
        emit_hook(writer, PLAN_HOOK_JUMPING);
}

static void add_patch(struct writer *writer, uint64_t address, uint8_t size, uint64_t target)
{
    struct plan_patch *patch = ARRAY_ADD(writer->out->patches);
    patch->address = address;
    patch->target = target;
    patch->size = size;
    memcpy(patch->original, image_bytes(writer->routine->survey->image, address, size), size);
}

static void write_routine(struct writer *writer, const placed_jumps *jumps,
                          enum trampoline_notice notice)
{
    uint64_t entry = writer->routine->symbol->start;
    uint32_t entry_offset = 0;
    ARRAY_EXTEND(writer->out->code, PLAN_HOOK_COUNT * sizeof(uint64_t));
    ARRAY_EACH (instruction, writer->routine->instructions) {
        if (!instruction->is_moved || instruction->is_padding)
            continue;
        mark_origin(writer, instruction->address);
        if (instruction->address == entry) {
            entry_offset = here(writer);
            emit_entry(writer, notice);
        }
        instruction->offset = here(writer);
        emit_instruction(writer, instruction);
    }
    ARRAY_EACH (jump, writer->inner_jumps) {
        uint32_t distance = jump->destination->offset - jump->end;
        memcpy(writer->out->code.items + jump->end - sizeof distance, &distance, sizeof distance);
    }
    ARRAY_EACH (jump, *jumps) {
        uint64_t address = jump->instruction->address;
        add_patch(writer, jump->address, PLAN_NEAR_JUMP,
                  address == entry ? entry_offset : jump->instruction->offset);
        if (jump->address != address)
            add_patch(writer, address, PLAN_SHORT_JUMP, jump->address);
    }
}

/* No two functions may patch the code of one entry of the unwind table. */
static bool claim_parts(struct trampolines *trampolines, const struct routine *routine,
                        bool for_good)
{
    const struct survey *survey = routine->survey;
    ARRAY_EACH (part, routine->parts) {
        for (size_t i = survey_first_range(survey, part->start);
             i < survey->ranges.count && survey->ranges.items[i].start < part->end; i++) {
            if (for_good)
                *map_put(&trampolines->claimed_parts, &i, sizeof i) = true;
            else if (map_get(&trampolines->claimed_parts, &i, sizeof i) != MAP_ABSENT)
                return false;
        }
    }
    return true;
}

const char *trampolines_add(struct trampolines *trampolines, const struct survey *survey,
                            const struct image_symbol *symbol, bool measured,
                            enum trampoline_notice notice)
{
    CLEANUP(routine_free) struct routine routine;
    AUTO_FREE placed_jumps jumps = {0};
    const char *reason = routine_read(&routine, survey, symbol);
    if (reason || (reason = placement_choose(&routine, measured, &jumps)))
        return reason;
    if (!claim_parts(trampolines, &routine, false))
        return "it shares code with another function that is probed";
    claim_parts(trampolines, &routine, true);
    struct writer writer = {trampolines, &routine, measured};
    write_routine(&writer, &jumps, notice);
    free(writer.inner_jumps.items);
    return NULL;
}

void trampolines_free(struct trampolines *trampolines)
{
    free(trampolines->code.items);
    free(trampolines->patches.items);
    free(trampolines->fixups.items);
    free(trampolines->origins.items);
    map_free(&trampolines->claimed_parts);
}
