/* Turns a process's point-to-point calls into operations. */
#include "analysis/check/state.h"

#include <string.h>

/* Inlined, so that the operation is built in its place and not copied there. */
ALWAYS_INLINE struct op *op_keep(struct party *party, struct op op)
{
    struct op *kept = NEW(party->checker, struct op);
    *kept = op;
    kept->party = party;
    kept->found_peer = op.peer;
    kept->found_tag = op.tag;
    return kept;
}

struct op *op_post(struct party *party, struct op op)
{
    op.order = party->op_count++;
    struct op *kept = op_keep(party, op);
    ARRAY_PUSH(party->steps, (struct step){kept, .posts = true});
    return kept;
}

void op_await(struct party *party, struct op *op, const struct backtrace *where, bool freely)
{
    struct step *last = party->steps.count ? &party->steps.items[party->steps.count - 1] : NULL;
    if (op && last && last->op == op && !last->awaited_at)
        *last = (struct step){op, where, last->posts, freely};
    else if (op)
        ARRAY_PUSH(party->steps, (struct step){op, where, false, freely});
}

/* `completion` may be null. A status names the sender by its rank on its own side. */
void op_complete(struct op *op, const struct store_completion_of *completion)
{
    if (!op)
        return;
    op->is_done = true;
    if (!completion || op->kind == OP_COLLECTIVE ||
        (completion->source < 0 && !completion->is_cancelled))
        return;
    op->is_cancelled = op->may_be_cancelled && completion->is_cancelled;
    op->may_be_cancelled = false;
    const int *sizes = op->context->sizes;
    bool from_second_side = sizes[1] && op->member < sizes[0];
    if (op->kind == OP_SEND || completion->source < 0 ||
        completion->source >= sizes[from_second_side])
        return;
    if (op->peer == ANYONE)
        op->found_peer = completion->source + (from_second_side ? sizes[0] : 0);
    if (op->tag == ANY_TAG && completion->tag >= 0)
        op->found_tag = completion->tag;
}

/* Null if it goes nowhere, or cannot be paired. */
static struct op *plan(struct party *party, struct open_call *open, enum op_kind kind,
                       struct payload payload)
{
    const struct logged_call *call = &open->call;
    int64_t peer = call_value(call, kind == OP_SEND ? STORE_ARG_DESTINATION : STORE_ARG_SOURCE, 0);
    int64_t tag = call_value(call, kind == OP_SEND ? STORE_ARG_TAG : STORE_ARG_WANTED_TAG, 0);
    const struct seat *seat = open->subject ? &open->subject->seat : NULL;
    if (open->is_misdirected || (STORE_IS_CONSTANT(peer) && peer != STORE_WILDCARD))
        return NULL;
    if (!seat || !seat->context) {
        open->work.is_unpaired = true;
        run_unchecked(
            party->checker->run, party->rank,
            "calls on a communicator whose members are not known, such as one made in a callback");
        return NULL;
    }
    if (kind == OP_SEND && peer == STORE_WILDCARD)
        return NULL;
    return op_keep(party,
                   (struct op){.context = seat->context,
                               .where = call->where,
                               .payload = payload,
                               .member = seat_member(seat),
                               .peer = peer == STORE_WILDCARD ? ANYONE : seat_peer(seat, peer),
                               .tag = tag == STORE_WILDCARD ? ANY_TAG : (int)tag,
                               .kind = (uint8_t)kind,
                               .mode = (uint8_t)call->function->detail});
}

static void plan_transfer(struct party *party, struct open_call *open, enum op_kind kind)
{
    const struct logged_call *call = &open->call;
    bool receives = kind == OP_RECEIVE, is_replacing = call_has(call, STORE_ARG_BUFFER);
    int at = call_position(call,
                           (char)(is_replacing ? STORE_ARG_BUFFER
                                  : receives   ? STORE_ARG_RECEIVE_BUFFER
                                               : STORE_ARG_SEND_BUFFER),
                           0);
    if (at < 0 || !call->function->letters[at + 1] || !call->function->letters[at + 2])
        return;
    struct payload payload = is_replacing && receives && open->is_faulty
                                 ? (struct payload){0}
                                 : arguments_payload(party, open, at + 1, at + 2);
    int64_t peer = call_value(call, receives ? STORE_ARG_SOURCE : STORE_ARG_DESTINATION, 0);
    if (peer != STORE_NO_PROCESS && (receives || !is_replacing))
        open->work.holds[receives] = buffer_check(party, open, call->values[at], payload, receives);
    if (call->function->verb != STORE_VERB_MATCHED_RECEIVE) {
        open->work.ops[receives] = plan(party, open, kind, payload);
        return;
    }
    int64_t handle = call_value(call, STORE_ARG_MESSAGE_PLACE, 0);
    struct object *message =
        handle == STORE_NULL_POINTER ? NULL : object_find(party, open, handle, OBJECT_MESSAGE);
    if (!message || !message->message) {
        open->work.holds[receives] = (struct hold){0};
        return;
    }
    message->freed_at = call->where;
    message->message->payload = payload;
    message->message->where = call->where;
}

void message_begin(struct party *party, struct open_call *open)
{
    enum store_verb verb = open->call.function->verb;
    if (verb == STORE_VERB_SEND || verb == STORE_VERB_EXCHANGE)
        plan_transfer(party, open, OP_SEND);
    if (verb == STORE_VERB_PROBE)
        open->work.ops[1] =
            plan(party, open, call_has(&open->call, STORE_ARG_NEW_HANDLE) ? OP_RECEIVE : OP_PROBE,
                 (struct payload){0});
    else if (verb != STORE_VERB_SEND)
        plan_transfer(party, open, OP_RECEIVE);
}

void message_end(struct party *party, struct open_call *open, const struct store_return *record,
                 size_t word_count)
{
    struct op *send = open->work.ops[0], *receive = open->work.ops[1];
    /* A receive that fails has mostly been truncated, and has then taken its message. */
    if (send && record->error && !receive)
        send->is_cancelled = true;
    if (receive &&
        (!record->found || (record->error && (open->is_faulty || receive->kind == OP_PROBE))))
        receive->is_cancelled = true;
    if (!record->request &&
        word_count * sizeof *record->words >= sizeof(struct store_completion_of))
        op_complete(receive, (const struct store_completion_of *)record->words);
    if (record->made)
        object_add(party, record->made, OBJECT_MESSAGE, open->call.where)->message = receive;
}
