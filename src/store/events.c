#include "store/events.h"

enum form { LEAVE, ENTER_EXPECTED, ENTER_NAMED, OTHER };
enum { LONGEST_NUMBER = 10, LONGEST_EVENT = (3 + STORE_EVENT_FIELDS) * LONGEST_NUMBER };

/* Differences of either sign become small numbers. */
static uint64_t fold_sign(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unfold_sign(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

static uint32_t *expected_node(struct store_event_state *state)
{
    return &state->next_node[state->node % STORE_EVENT_PREDICTIONS];
}

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

bool store_events_open(struct store_event_writer *writer, struct store_stream *stream, size_t size,
                       uint64_t ticks, uint64_t task, const uint32_t *stack, uint32_t depth)
{
    if (writer->block)
        PUBLISH(writer->block->last, writer->state.ticks);
    size_t prefix = offsetof(struct store_events, stack) + depth * sizeof *stack;
    size = MAX(size, prefix + LONGEST_EVENT);
    struct store_events *block = store_begin(stream, STORE_EVENTS, size);
    *writer = (struct store_event_writer){.block = block, .state.ticks = ticks};
    if (!block)
        return false;
    block->first = ticks;
    block->task = task;
    block->depth = depth;
    for (uint32_t i = 0; i < depth; i++)
        block->stack[i] = stack[i];
    store_commit(stream, block);
    writer->start = (uint8_t *)block + prefix;
    writer->end = (uint8_t *)block + size;
    return true;
}

/* Only fields that differ from the kind's last event are written, behind a mask of them. */
static uint8_t *put_fields(uint8_t *at, uint64_t *before, const struct store_event *event)
{
    at = put_number(at, (uint64_t)event->kind << 3 | event->field_count);
    uint8_t *changed = at++;
    *changed = 0;
    for (uint32_t i = 0; i < event->field_count; i++) {
        if (event->fields[i] == before[i])
            continue;
        *changed |= (uint8_t)(1U << i);
        at = put_number(at, fold_sign(event->fields[i] - before[i]));
        before[i] = event->fields[i];
    }
    return at;
}

bool store_events_add(struct store_event_writer *writer, const struct store_event *event)
{
    if (!writer->block || writer->end - writer->start - writer->block->used < LONGEST_EVENT)
        return false;
    struct store_event_state *state = &writer->state;
    uint8_t *at = writer->start + writer->block->used;
    uint64_t gap = (event->ticks - state->ticks) << 2;
    state->ticks = event->ticks;
    if (event->kind == STORE_EVENT_LEAVE) {
        at = put_number(at, gap | LEAVE);
    } else if (event->kind == STORE_EVENT_ENTER) {
        uint32_t node = (uint32_t)event->fields[0];
        if (node == *expected_node(state))
            at = put_number(at, gap | ENTER_EXPECTED);
        else
            at = put_number(put_number(at, gap | ENTER_NAMED),
                            fold_sign((uint64_t)node - state->node));
        *expected_node(state) = node;
        state->node = node;
    } else {
        at = put_fields(put_number(at, gap | OTHER), state->fields[event->kind], event);
    }
    PUBLISH(writer->block->used, (uint32_t)(at - writer->start));
    return true;
}

void store_events_read(struct store_event_reader *reader, const struct store_events *block)
{
    const uint8_t *start = (const uint8_t *)&block->stack[block->depth];
    *reader = (struct store_event_reader){
        .at = start, .end = start + OBSERVE(block->used), .state.ticks = block->first};
}

static uint64_t take_number(struct store_event_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->damaged = true;
    return 0;
}

/* False for a kind that a later Stave added. */
static bool take_fields(struct store_event_reader *reader, struct store_event *event)
{
    uint64_t code = take_number(reader), changed = take_number(reader);
    uint64_t unknown[STORE_EVENT_FIELDS] = {0};
    bool known = code >> 3 > STORE_EVENT_LEAVE && code >> 3 < STORE_EVENT_KIND_END;
    uint64_t *before = known ? reader->state.fields[code >> 3] : unknown;
    event->kind = (uint32_t)(code >> 3);
    event->field_count = code & 7;
    for (uint32_t i = 0; i < event->field_count; i++) {
        if (changed >> i & 1)
            before[i] += unfold_sign(take_number(reader));
        event->fields[i] = before[i];
    }
    return known;
}

bool store_events_next(struct store_event_reader *reader, struct store_event *event)
{
    struct store_event_state *state = &reader->state;
    while (reader->at < reader->end && !reader->damaged) {
        uint64_t first = take_number(reader);
        state->ticks += first >> 2;
        *event = (struct store_event){.ticks = state->ticks, .kind = STORE_EVENT_LEAVE};
        enum form form = first & 3;
        if (form == OTHER && !take_fields(reader, event))
            continue;
        if (form == ENTER_NAMED)
            *expected_node(state) = (uint32_t)(state->node + unfold_sign(take_number(reader)));
        if (form == ENTER_NAMED || form == ENTER_EXPECTED) {
            state->node = *expected_node(state);
            event->kind = STORE_EVENT_ENTER;
            event->fields[event->field_count++] = state->node;
        }
        return !reader->damaged;
    }
    return false;
}
