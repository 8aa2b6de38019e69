#include "runtime/frame_rules.h"

#include "base/frame_table.h"

#include <string.h>

enum { DEEPEST_STATE = 4, NO_REGISTER = 0xff };

enum opcode {
    NOP,
    SET_LOC,
    ADVANCE_1,
    ADVANCE_2,
    ADVANCE_4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SIGNED,
    DEF_CFA_SIGNED,
    DEF_CFA_OFFSET_SIGNED,
    VALUE_OFFSET,
    VALUE_OFFSET_SIGNED,
    VALUE_EXPRESSION,
    TOGGLE_SIGNING = 0x2d, /* of the return address, on aarch64 */
    ARGUMENTS_SIZE = 0x2e,
    /* These carry an operand in their low six bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};
enum { OP_DEREFERENCE = 0x06, OP_BASE_REGISTER = 0x70 };

struct machine {
    const uint8_t *at, *end;
    uintptr_t location, pc;
    uint64_t code_unit;
    int64_t data_unit;
    struct rt_frame_rule rule, initial, remembered[DEEPEST_STATE];
    int depth;
};

static uint64_t take_fixed(const uint8_t **at, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t) * (*at)++ << 8 * i;
    return value;
}

static uint64_t take_number(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value | UINT64_MAX << (shift + 7) : value;
    }
    return value;
}

/* The size of an encoded pointer, or 0 if it has none that is fixed. */
static size_t pointer_size(uint8_t encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    return sizes[encoding & 7];
}

static void set_register(struct machine *machine, uint64_t number, struct rt_saved_register saved)
{
    if (number == DWARF_FP)
        machine->rule.fp = saved;
    else if (number == DWARF_RETURN)
        machine->rule.return_address = saved;
}

static void save_at_offset(struct machine *machine, uint64_t number, bool is_signed)
{
    int64_t offset = (int64_t)take_number(&machine->at, is_signed) * machine->data_unit;
    set_register(machine, number, (struct rt_saved_register){RT_AT_FRAME, (int32_t)offset});
}

static void restore_register(struct machine *machine, uint64_t number)
{
    set_register(machine, number,
                 number == DWARF_FP ? machine->initial.fp : machine->initial.return_address);
}

/* Compilers write two kinds: for a realigned stack, and for the PLT. */
static void define_frame_by_expression(struct machine *machine)
{
    uint64_t length = take_number(&machine->at, false);
    const uint8_t *at = machine->at;
    machine->at += length;
    struct rt_frame_rule *rule = &machine->rule;
    rule->base = (uint8_t)(*at++ - OP_BASE_REGISTER);
    rule->offset = (int32_t)take_number(&at, true);
    rule->indirect = at + 1 == machine->at && *at == OP_DEREFERENCE;
    if (rule->base == DWARF_SP && at < machine->at && *at == OP_BASE_REGISTER + DWARF_RETURN) {
        enum { PUSHED_FROM = 11, ENTRY_SIZE = 16 };
        rule->offset += machine->pc % ENTRY_SIZE >= PUSHED_FROM ? 8 : 0;
    } else if (!rule->indirect && at != machine->at) {
        rule->base = NO_REGISTER;
    }
}

static void save_by_expression(struct machine *machine, bool is_address)
{
    uint64_t number = take_number(&machine->at, false), length = take_number(&machine->at, false);
    const uint8_t *at = machine->at;
    machine->at += length;
    bool from_fp = is_address && *at++ == OP_BASE_REGISTER + DWARF_FP;
    int32_t offset = from_fp ? (int32_t)take_number(&at, true) : 0;
    set_register(
        machine, number,
        (struct rt_saved_register){from_fp && at == machine->at ? RT_AT_FP : RT_UNKNOWN, offset});
}

static bool execute(struct machine *machine, uint8_t opcode)
{
    const uint8_t **at = &machine->at;
    struct rt_frame_rule *rule = &machine->rule;
    switch (opcode < ADVANCE ? opcode : opcode & RESTORE) {
    case NOP:
    case TOGGLE_SIGNING:
        break;
    case ADVANCE:
        machine->location += (opcode - ADVANCE) * machine->code_unit;
        break;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location += take_fixed(at, (size_t)1 << (opcode - ADVANCE_1)) * machine->code_unit;
        break;
    case OFFSET:
        save_at_offset(machine, opcode - OFFSET, false);
        break;
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SIGNED:
        save_at_offset(machine, take_number(at, false), opcode == OFFSET_EXTENDED_SIGNED);
        break;
    case RESTORE:
        restore_register(machine, opcode - RESTORE);
        break;
    case RESTORE_EXTENDED:
        restore_register(machine, take_number(at, false));
        break;
    case UNDEFINED:
    case SAME_VALUE:
        set_register(machine, take_number(at, false),
                     (struct rt_saved_register){opcode == UNDEFINED ? RT_UNDEFINED : RT_UNCHANGED});
        break;
    case IN_REGISTER:
    case VALUE_OFFSET:
    case VALUE_OFFSET_SIGNED:
        set_register(machine, take_number(at, false), (struct rt_saved_register){RT_UNKNOWN});
        take_number(at, false);
        break;
    case REMEMBER_STATE:
        if (machine->depth == DEEPEST_STATE)
            return false;
        machine->remembered[machine->depth++] = *rule;
        break;
    case RESTORE_STATE:
        if (!machine->depth)
            return false;
        *rule = machine->remembered[--machine->depth];
        break;
    case DEF_CFA:
    case DEF_CFA_SIGNED:
    case DEF_CFA_REGISTER:
        rule->base = (uint8_t)take_number(at, false);
        rule->indirect = false;
        if (opcode != DEF_CFA_REGISTER)
            rule->offset = (int32_t)((int64_t)take_number(at, opcode == DEF_CFA_SIGNED) *
                                     (opcode == DEF_CFA ? 1 : machine->data_unit));
        break;
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SIGNED:
        rule->offset = (int32_t)((int64_t)take_number(at, opcode != DEF_CFA_OFFSET) *
                                 (opcode == DEF_CFA_OFFSET ? 1 : machine->data_unit));
        break;
    case DEF_CFA_EXPRESSION:
        define_frame_by_expression(machine);
        break;
    case EXPRESSION:
    case VALUE_EXPRESSION:
        save_by_expression(machine, opcode == EXPRESSION);
        break;
    case ARGUMENTS_SIZE:
        take_number(at, false);
        break;
    default:
        return false;
    }
    return true;
}

static bool run(struct machine *machine)
{
    while (machine->at < machine->end && machine->location <= machine->pc)
        if (!execute(machine, *machine->at++))
            return false;
    return true;
}

/* Runs the entry that a module's functions share. Returns the size of an address in theirs. */
static size_t run_common_entry(struct machine *machine, const uint8_t *at)
{
    uint32_t length = (uint32_t)take_fixed(&at, 4);
    machine->end = at + length;
    at += 5; /* its id and version */
    const char *augmentation = (const char *)at;
    at += strlen(augmentation) + 1;
    machine->code_unit = take_number(&at, false);
    machine->data_unit = (int64_t)take_number(&at, true);
    if (take_number(&at, false) != DWARF_RETURN || *augmentation != 'z')
        return 0;
    uint64_t augmentation_size = take_number(&at, false);
    machine->at = at + augmentation_size;
    size_t address_size = sizeof(uintptr_t);
    while (*++augmentation) {
        if (*augmentation == 'R')
            address_size = pointer_size(*at++);
        else if (*augmentation == 'P')
            at += 1 + pointer_size(*at);
        else if (*augmentation == 'L')
            at++;
        else if (*augmentation == 'S')
            machine->rule.is_signal_frame = true;
    }
    return run(machine) ? address_size : 0;
}

bool rt_frame_rule(const uint8_t *table, uintptr_t pc, struct rt_frame_rule *rule)
{
    struct frame_table_entry entry;
    if (!table || !frame_table_find(table, (int64_t)(pc - (uintptr_t)table), &entry))
        return false;
    const uint8_t *at = table + entry.description;
    uint32_t length = (uint32_t)take_fixed(&at, 4);
    const uint8_t *end = at + length, *common = at;
    common -= take_fixed(&at, 4);
    struct machine machine = {
        .location = (uintptr_t)(table + entry.function), .pc = pc, .rule.base = NO_REGISTER};
    size_t address_size = length == UINT32_MAX ? 0 : run_common_entry(&machine, common);
    at += address_size;
    if (!address_size || pc - machine.location >= take_fixed(&at, address_size))
        return false;
    uint64_t augmentation_size = take_number(&at, false);
    machine.at = at + augmentation_size;
    machine.end = end;
    machine.initial = machine.rule;
    bool understood = run(&machine);
    *rule = machine.rule;
    return rule->is_signal_frame || (understood && rule->base < DWARF_REGISTERS);
}
