/* Arguments that are wrong whatever the other ranks do. */
#include "analysis/check/state.h"

#include <inttypes.h>
#include <string.h>

#define INVALID(...) CALL_FAULT(party, open, "invalid_argument", SEVERITY_ERROR, __VA_ARGS__)

static void find_subject(struct party *party, struct open_call *open)
{
    const struct logged_call *call = &open->call;
    for (int i = 0; call->function->letters[i]; i++) {
        char letter = call->function->letters[i];
        if (letter != STORE_ARG_COMM && letter != STORE_ARG_WINDOW && letter != STORE_ARG_FILE)
            continue;
        struct object *object = object_find(party, open, call->values[i],
                                            letter == STORE_ARG_COMM     ? OBJECT_COMM
                                            : letter == STORE_ARG_WINDOW ? OBJECT_WINDOW
                                                                         : OBJECT_FILE);
        open->subject = open->subject ? open->subject : object;
    }
}

static void check_rank(struct party *party, struct open_call *open, char letter, int64_t rank)
{
    const struct seat *seat = open->subject ? &open->subject->seat : NULL;
    bool is_root = letter == STORE_ARG_ROOT;
    const char *role = is_root                                   ? "root"
                       : letter == STORE_ARG_SOURCE              ? "source"
                       : call_has(&open->call, STORE_ARG_WINDOW) ? "target"
                                                                 : "destination";
    bool was_faulty = open->is_faulty;
    open->is_faulty = false;
    if (is_root && seat && !seat->is_inter && STORE_IS_CONSTANT(rank))
        INVALID("The root is %s, or a negative number that equals it, but this is no "
                "inter-communicator.",
                rank == STORE_IS_ROOT ? "MPI_ROOT" : "MPI_PROC_NULL");
    else if (!STORE_IS_CONSTANT(rank) && rank < 0)
        INVALID("The %s is negative: %" PRId64 ".", role, rank);
    else if (seat && seat->peers && rank >= seat->peers)
        INVALID("The %s is rank %" PRId64 ", but there %s only %d.", role, rank,
                seat->peers == 1 ? "is" : "are", seat->peers);
    open->is_misdirected |= open->is_faulty;
    open->is_faulty |= was_faulty;
}

static void check_tag(struct party *party, struct open_call *open, int64_t tag)
{
    if (tag == STORE_WILDCARD || (tag >= 0 && (!party->start || tag <= party->start->largest_tag)))
        return;
    if (tag < 0)
        INVALID("The tag is negative: %" PRId64 ".", tag);
    else
        INVALID("The tag is %" PRId64 ", and this MPI's largest is %d.", tag,
                party->start->largest_tag);
    open->is_misdirected = true;
}

static const char *pointer_role(char letter)
{
    switch (letter) {
    case STORE_ARG_STATUS:
        return "the status; use MPI_STATUS_IGNORE";
    case STORE_ARG_FLAG:
        return "the flag";
    case STORE_ARG_NEW_REQUEST:
    case STORE_ARG_REQUEST_PLACE:
        return "the request";
    case STORE_ARG_NEW_HANDLE:
        return "the new handle";
    default:
        return store_argument_is_list(letter) ? "an array" : "an address";
    }
}

bool arguments_check_counts(struct party *party, struct open_call *open, int position)
{
    struct logged_list counts = call_list(&open->call, position);
    for (size_t i = 0; i < counts.count; i++) {
        if (counts.items[i] < 0) {
            INVALID("Element %zu of argument %d is negative: %" PRId64 ".", i, position + 1,
                    counts.items[i]);
            return false;
        }
    }
    return true;
}

static bool check_length(struct party *party, struct open_call *open, int position)
{
    int64_t count = open->call.values[position];
    if (count < 0)
        INVALID("Argument %d is a count, and is negative: %" PRId64 ".", position + 1, count);
    return count >= 0;
}

const struct datatype *arguments_type(struct party *party, struct open_call *open, int64_t handle,
                                      bool must_be_committed)
{
    const struct object *object = object_find(party, open, handle, OBJECT_TYPE);
    if (object && must_be_committed && !object->is_committed) {
        struct fault *fault = CALL_FAULT(party, open, "uncommitted_type", SEVERITY_ERROR,
                                         "The datatype is used before MPI_Type_commit.");
        RELATE(party, fault, object->made_at, "made");
    }
    return object ? object->type : NULL;
}

struct payload arguments_payload(struct party *party, struct open_call *open, int count_position,
                                 int type_position)
{
    if (type_position < 0)
        return (struct payload){0};
    const int64_t *values = open->call.values;
    int64_t count = count_position < 0 ? 1 : values[count_position];
    /* Libraries let the type of no data pass. */
    if (!count && !object_peek(party, values[type_position], OBJECT_TYPE))
        return (struct payload){0};
    const struct datatype *type = arguments_type(party, open, values[type_position], true);
    return count_position < 0 || check_length(party, open, count_position)
               ? (struct payload){type, count}
               : (struct payload){0};
}

static bool is_defined_on(enum store_reduction reduction, enum basic_class class)
{
    const unsigned integers = 1U << BASIC_SIGNED | 1U << BASIC_UNSIGNED | 1U << BASIC_CHARACTER,
                   reals = integers | 1U << BASIC_FLOAT, numbers = reals | 1U << BASIC_COMPLEX,
                   truths = integers | 1U << BASIC_LOGICAL, bits = integers | 1U << BASIC_BYTE;
    const unsigned allowed[STORE_REDUCTION_END] = {[STORE_REDUCE_MAX] = reals,
                                                   [STORE_REDUCE_MIN] = reals,
                                                   [STORE_REDUCE_SUM] = numbers,
                                                   [STORE_REDUCE_PROD] = numbers,
                                                   [STORE_REDUCE_LAND] = truths,
                                                   [STORE_REDUCE_LOR] = truths,
                                                   [STORE_REDUCE_LXOR] = truths,
                                                   [STORE_REDUCE_BAND] = bits,
                                                   [STORE_REDUCE_BOR] = bits,
                                                   [STORE_REDUCE_BXOR] = bits,
                                                   [STORE_REDUCE_MINLOC] = 1U << BASIC_PAIR,
                                                   [STORE_REDUCE_MAXLOC] = 1U << BASIC_PAIR,
                                                   [STORE_REDUCE_REPLACE] = ~0U,
                                                   [STORE_REDUCE_NO_OP] = ~0U};
    return class == BASIC_OTHER || allowed[reduction] >> class & 1;
}

const char *reduction_name(int64_t value)
{
#define NAME(name, symbol) "MPI_" #name,
    static const char *const names[] = {STORE_OPS(NAME)};
    return value >= STORE_FIRST_OP && value < STORE_FIRST_OP + STORE_REDUCTION_END
               ? names[value - STORE_FIRST_OP]
               : NULL;
}

void arguments_check_reduction(struct party *party, struct open_call *open,
                               const struct datatype *type)
{
    if (!call_has(&open->call, STORE_ARG_OP))
        return;
    int64_t value = call_value(&open->call, STORE_ARG_OP, 0);
    const char *name = reduction_name(value);
    bool is_one_sided = open->call.function->verb == STORE_VERB_TRANSFER;
    if (!name) {
        if (object_find(party, open, value, OBJECT_OP) && is_one_sided)
            INVALID("One-sided calls take only predefined operations.");
        return;
    }
    enum store_reduction reduction = (enum store_reduction)(value - STORE_FIRST_OP);
    if (!is_one_sided && reduction >= STORE_REDUCE_REPLACE)
        INVALID("%s is only for one-sided calls.", name);
    else if (type && type->basic && !is_defined_on(reduction, type->basic->class))
        INVALID("%s is not defined on %s.", name, type->basic->name);
}

/* Counts and types that belong to a buffer are left to the verb, which knows if they are used. */
void arguments_check(struct party *party, struct open_call *open)
{
    const struct logged_call *call = &open->call;
    enum store_verb verb = call->function->verb;
    bool has_no_buffers =
        verb == STORE_VERB_MAKE_TYPE || verb == STORE_VERB_QUERY || verb == STORE_VERB_UNPAIRED;
    find_subject(party, open);
    open->is_misdirected = open->is_faulty;
    for (int i = 0; call->function->letters[i]; i++) {
        char letter = call->function->letters[i];
        int64_t value = call->values[i];
        if (letter == STORE_ARG_DESTINATION || letter == STORE_ARG_SOURCE ||
            letter == STORE_ARG_ROOT)
            check_rank(party, open, letter, value);
        else if (letter == STORE_ARG_TAG || letter == STORE_ARG_WANTED_TAG)
            check_tag(party, open, value);
        else if (letter == STORE_ARG_LENGTH || (letter == STORE_ARG_COUNT && has_no_buffers))
            check_length(party, open, i);
        else if (letter == STORE_ARG_OLD_TYPE || (letter == STORE_ARG_TYPE && has_no_buffers))
            ARRAY_PUSH(open->old_types,
                       arguments_type(party, open, value, letter == STORE_ARG_TYPE));
        else if (value == STORE_NULL_POINTER &&
                 !(call_has(call, STORE_ARG_REQUESTS) && !call->values[0]))
            INVALID("Argument %d is a null pointer, in place of %s.", i + 1, pointer_role(letter));
        else if (letter == STORE_ARG_COUNTS && verb == STORE_VERB_MAKE_TYPE)
            arguments_check_counts(party, open, i);
    }
    struct logged_list types = call_list(
        call, verb == STORE_VERB_MAKE_TYPE ? call_position(call, STORE_ARG_TYPES, 0) : -1);
    for (size_t i = 0; i < types.count; i++)
        ARRAY_PUSH(open->old_types, arguments_type(party, open, types.items[i], false));
}
