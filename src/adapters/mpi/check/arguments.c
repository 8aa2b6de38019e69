/* Copies a call's arguments, and the lists that they point to. They may be invalid, so a list is
 * read only where MPI itself would read it. */
#include "adapters/mpi/check/checked.h"

#include <string.h>

/* No pointer into the first page is valid. */
static bool is_null(mpi_word pointer)
{
    return pointer < STORE_PAGE;
}

int check_position(const struct checked_call *call, char letter, int nth)
{
    for (const char *at = call->signature->letters; *at; at++)
        if (*at == letter && !nth--)
            return (int)(at - call->signature->letters);
    return -1;
}

int64_t check_argument(const struct checked_call *call, char letter, int nth)
{
    int position = check_position(call, letter, nth);
    return position < 0 ? STORE_NULL_POINTER : call->words.items[position];
}

static int64_t stored_value(const struct checked_call *call, char letter, mpi_word argument)
{
    switch (letter) {
    case STORE_ARG_COUNT:
    case STORE_ARG_NUMBER:
        return call->function->options & LARGE ? (int64_t)argument : (int)argument;
    case STORE_ARG_TYPE_PLACE:
    case STORE_ARG_COMM_PLACE:
    case STORE_ARG_WINDOW_PLACE:
    case STORE_ARG_OP_PLACE:
    case STORE_ARG_FILE_PLACE:
    case STORE_ARG_REQUEST_PLACE:
    case STORE_ARG_MESSAGE_PLACE:
        return is_null(argument) ? STORE_NULL_POINTER : check_handle_at(letter, argument, 0);
    case STORE_ARG_STATUS:
        return argument != mpi.abi.status_ignore && is_null(argument) ? STORE_NULL_POINTER : 0;
    case STORE_ARG_RESULT:
    case STORE_ARG_FLAG:
    case STORE_ARG_INDEX:
    case STORE_ARG_NEW_REQUEST:
    case STORE_ARG_NEW_HANDLE:
        return is_null(argument) ? STORE_NULL_POINTER : 0;
    default:
        return store_argument_is_list(letter) ? 0 : check_value(letter, argument);
    }
}

static int64_t list_length(const struct checked_call *call, int position)
{
    if (call->signature->verb != STORE_VERB_COLLECTIVE)
        return call->words.items[0];
    const struct mpi_communicator *comm =
        mpi_find_communicator(call->args[check_position(call, STORE_ARG_COMM, 0)]);
    if (!comm)
        return 0;
    int64_t root = check_argument(call, STORE_ARG_ROOT, 0);
    if (root != STORE_NULL_POINTER && root != (comm->is_inter ? STORE_IS_ROOT : comm->rank))
        return 0;
    if (position < check_position(call, STORE_ARG_RECEIVE_BUFFER, 0) &&
        call->words.items[0] == STORE_IN_PLACE)
        return 0;
    return call->signature->detail == STORE_REDUCE_SCATTER ? comm->size : comm->peers;
}

static void read_list(struct checked_call *call, char letter, int position)
{
    int64_t length = list_length(call, position);
    mpi_word list = call->args[position];
    if (length <= 0)
        return;
    call->words.items[position] = is_null(list) ? STORE_NULL_POINTER : length;
    int64_t *items = is_null(list) ? NULL : check_words_add(&call->words, (size_t)length);
    bool is_wide = letter == STORE_ARG_BYTE_OFFSETS || call->function->options & LARGE;
    for (int64_t i = 0; items && i < length; i++) {
        if (letter == STORE_ARG_TYPES || letter == STORE_ARG_REQUESTS)
            items[i] = check_handle_at(letter, list, (size_t)i);
        else
            items[i] = is_wide ? ((const int64_t *)list)[i] : ((const int *)list)[i];
    }
}

void check_read_arguments(struct checked_call *call)
{
    const char *letters = call->signature->letters;
    int count = (int)strlen(letters);
    int64_t *values = check_words_add(&call->words, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = stored_value(call, letters[i], call->args[i]);
    for (int i = 0; i < count; i++)
        if (store_argument_is_list(letters[i]))
            read_list(call, letters[i], i);
}

const int64_t *check_requests(const struct checked_call *call, size_t *count)
{
    size_t arguments = strlen(call->signature->letters);
    bool has_list = check_position(call, STORE_ARG_REQUESTS, 0) >= 0;
    *count = has_list ? call->words.count - arguments : 1;
    return call->words.items + (has_list ? arguments : 0);
}
