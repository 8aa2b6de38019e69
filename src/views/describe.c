#include "views/describe.h"

#include "base/buffer.h"
#include "base/text.h"
#include "model/communicators.h"
#include "model/names.h"

char *describe_line(const char *file, unsigned line)
{
    if (!file)
        return format_string("%s", "");
    return line ? format_string("%s:%u", text_base_name(file), line)
                : format_string("%s", text_base_name(file));
}

char *describe_function(const char *function, const char *file, unsigned line)
{
    AUTO_FREE char *name = name_shortened(function);
    AUTO_FREE char *place = describe_line(file, line);
    return *place ? format_string("%s (%s)", name, place) : format_string("%s", name);
}

static void describe_operation(const struct run *run, const struct operation *operation,
                               int own_rank, struct buffer *text)
{
    const char *communicator = run->communicators.items[operation->communicator].name;
    if (operation->kind == STORE_OP_OTHER) {
        buffer_add(text, "a request");
        return;
    }
    if (operation->kind == STORE_OP_COLLECTIVE) {
        buffer_add(text, "the other ranks of %s%s",
                   text_after(communicator, "MPI_COMM_") ? "" : "a communicator from ",
                   communicator);
        return;
    }
    int peer = operation_world_peer(run, operation, own_rank);
    buffer_add(text, operation->kind == STORE_OP_SEND ? "its message to " : "a message from ");
    if (peer >= 0)
        buffer_add(text, "rank %d", peer);
    else if (operation->peer >= 0)
        buffer_add(text, "member %d of a communicator", operation->peer);
    else
        buffer_add(text, operation->peer == STORE_ANY ? "any rank" : "no rank");
    if (operation->tag != STORE_ANY)
        buffer_add(text, " with tag %d", operation->tag);
}

char *describe_waiting(const struct run *run, const struct location *location)
{
    enum { MOST = 3 };
    struct buffer text = {0};
    buffer_add(&text, "%s", "");
    for (size_t i = 0; i < MIN(location->operations.count, MOST); i++) {
        buffer_add(&text, "%s", i ? ", and " : "");
        describe_operation(run, &location->operations.items[i],
                           run->processes.items[location->process].rank, &text);
    }
    if (location->operations.count > MOST)
        buffer_add(&text, ", and %zu more", location->operations.count - MOST);
    return text.text;
}

bool is_unfinished(const struct run *run, const struct location *location)
{
    return location->kind == STORE_THREAD && !location->ended &&
           run->processes.items[location->process].outcome != PROCESS_FINISHED;
}
