/* What a process records under `stave check`; docs/format.md describes it. All are records of the
 * type STORE_CHECK, in streams of their own. Values mean the same whatever the MPI library. */
#pragma once

#include "store/environment.h"
#include "store/format.h"

#define STORE_ENV_CHECK STORE_ENV_PREFIX "CHECK"         /* the most MiB of a log; 0: off */
#define STORE_ENV_CHECK_JOB STORE_ENV_PREFIX "CHECK_JOB" /* the same of a job's logs; 0: any */
#define STORE_CHECK_FACT "check"                         /* of a launch: "mpi" or "memory" */
#define STORE_SUPPRESSION_FACT "suppress"                /* of a launch: a rule */
#define STORE_DEADLOCK_FACT "ended_deadlock"             /* of a launch that ended its job */

enum store_check_kind {
    STORE_CHECK_LOG = 1,
    STORE_CHECK_CRASH,
    STORE_CHECK_FUNCTION,
    STORE_CHECK_START,
    STORE_CHECK_BASIC_TYPE,
    STORE_CHECK_BUFFER,
    STORE_CHECK_CALL,
    STORE_CHECK_RETURN,
    STORE_CHECK_CHANGED,
    STORE_CHECK_FORGET,
    STORE_CHECK_KIND_END
};

struct store_check {
    uint32_t head, kind;
};

enum store_log_flag {
    STORE_LOG_FULL = 1,
    STORE_LOG_UNREADABLE_BUFFER = 2, /* some could not be watched for changes */
};

/* Starts a process's stream of calls. Its flags are updated in place. */
struct store_log {
    uint32_t head, kind;
    uint32_t process, flags;
};

enum { STORE_DEEPEST_CRASH = 64 };

/* A stream of its own, updated in place: the last fatal signal, which a handler may have mended. */
struct store_crash {
    uint32_t head, kind;
    uint32_t process;
    int32_t signal;
    uint64_t address; /* of the memory, for a fault of the processor */
    uint32_t depth;
    uint32_t is_fault;
    uint64_t places[STORE_DEEPEST_CRASH]; /* as a sample's */
};

/* What a function does. The details that each takes are in parentheses. */
enum store_verb {
    STORE_VERB_QUERY,   /* changes nothing that is checked, so repeats are left out */
    STORE_VERB_ANYTIME, /* the same, and may be called while MPI is not running */
    STORE_VERB_INIT,
    STORE_VERB_FINALIZE,
    STORE_VERB_SESSION,
    STORE_VERB_SEND, /* (enum store_send_mode) */
    STORE_VERB_RECEIVE,
    STORE_VERB_EXCHANGE,
    STORE_VERB_PROBE,
    STORE_VERB_MATCHED_RECEIVE,
    STORE_VERB_UNPAIRED, /* makes a request whose other side is not looked for */
    STORE_VERB_COMPLETE, /* (1 if some of its requests are enough) */
    STORE_VERB_START,
    STORE_VERB_CANCEL,
    STORE_VERB_PEEK,       /* MPI_Request_get_status */
    STORE_VERB_COLLECTIVE, /* (enum store_collective) */
    STORE_VERB_MAKE_COMM,  /* (1 if it is collective over its first argument) */
    STORE_VERB_MAKE_TYPE,  /* (enum store_combiner) */
    STORE_VERB_COPY_TYPES, /* returns types that may share the handles of others */
    STORE_VERB_COMMIT,
    STORE_VERB_MAKE_OP,
    STORE_VERB_MAKE_WINDOW,
    STORE_VERB_WINDOW_SYNC, /* (enum store_epoch_call) */
    STORE_VERB_TRANSFER,    /* (enum store_transfer) */
    STORE_VERB_OPEN_FILE,
    STORE_VERB_FILE, /* (1 if it is collective) */
    STORE_VERB_FREE,
    STORE_VERB_END
};

enum store_send_mode { STORE_SEND_STANDARD, STORE_SEND_BUFFERED, STORE_SEND_SYNCHRONOUS };

enum store_combiner {
    STORE_TYPE_COPY,
    STORE_TYPE_CONTIGUOUS,
    STORE_TYPE_VECTOR,
    STORE_TYPE_INDEXED, /* and struct */
    STORE_TYPE_SUBARRAY,
    STORE_TYPE_DARRAY,
};

enum store_epoch_call {
    STORE_EPOCH_FENCE,
    STORE_EPOCH_POST,
    STORE_EPOCH_START,
    STORE_EPOCH_COMPLETE,
    STORE_EPOCH_WAIT,
    STORE_EPOCH_LOCK,
    STORE_EPOCH_UNLOCK,
    STORE_EPOCH_FLUSH,
};

/* A function's signature has one of these letters for each argument. */
enum store_argument {
    STORE_ARG_OTHER = '_',
    STORE_ARG_SEND_BUFFER = 's',
    STORE_ARG_RECEIVE_BUFFER = 'r',
    STORE_ARG_BUFFER = 'b', /* either, or both */
    STORE_ARG_COUNT = 'n',
    STORE_ARG_LENGTH = '#', /* of lists, where that is an int even in the large-count form */
    STORE_ARG_NUMBER = 'i', /* of either sign, and as wide as a count */
    STORE_ARG_INT = 'j',
    STORE_ARG_BYTES = 'a', /* an MPI_Aint or an MPI_Count */
    STORE_ARG_DESTINATION = 'd',
    STORE_ARG_SOURCE = 'f',
    STORE_ARG_ROOT = 'R',
    STORE_ARG_TAG = 'g',
    STORE_ARG_WANTED_TAG = 'G',
    STORE_ARG_ASSERTION = 'k', /* enum store_assertion */
    STORE_ARG_ORDER = 'K',     /* 1: Fortran's */
    STORE_ARG_GROUP = 'p',     /* the id of its record; 0 for a null group */
    STORE_ARG_TYPE = 't',
    STORE_ARG_OLD_TYPE = 'T', /* need not be committed */
    STORE_ARG_COMM = 'c',
    STORE_ARG_WINDOW = 'w',
    STORE_ARG_OP = 'o',
    STORE_ARG_FILE = 'h',
    STORE_ARG_REQUEST = 'x',
    /* Pointers to a handle that the call uses up or changes. The value is that handle. */
    STORE_ARG_TYPE_PLACE = 'Y',
    STORE_ARG_COMM_PLACE = 'C',
    STORE_ARG_WINDOW_PLACE = 'W',
    STORE_ARG_OP_PLACE = 'O',
    STORE_ARG_FILE_PLACE = 'H',
    STORE_ARG_REQUEST_PLACE = 'q',
    STORE_ARG_MESSAGE_PLACE = 'm',
    /* Lists. The value is the number of its words, or STORE_NULL_POINTER. */
    STORE_ARG_COUNTS = 'N',
    STORE_ARG_OFFSETS = 'I',       /* in elements, and as wide as counts */
    STORE_ARG_DISPLACEMENTS = 'D', /* of a collective */
    STORE_ARG_BYTE_OFFSETS = 'A',
    STORE_ARG_TYPES = 'L',
    STORE_ARG_REQUESTS = 'Q',
    /* Results. The value is 0, or STORE_NULL_POINTER where that is not allowed. */
    STORE_ARG_RESULT = '>',
    STORE_ARG_FLAG = '?',
    STORE_ARG_INDEX = '@', /* or the number of indices, and then the indices */
    STORE_ARG_STATUS = 'z',
    STORE_ARG_NEW_REQUEST = 'e',
    STORE_ARG_NEW_HANDLE = '+',
};

static inline bool store_argument_is_list(char letter)
{
    switch (letter) {
    case STORE_ARG_COUNTS:
    case STORE_ARG_OFFSETS:
    case STORE_ARG_DISPLACEMENTS:
    case STORE_ARG_BYTE_OFFSETS:
    case STORE_ARG_TYPES:
    case STORE_ARG_REQUESTS:
        return true;
    default:
        return false;
    }
}

enum store_assertion { STORE_NO_PRECEDE = 1, STORE_NO_SUCCEED = 2 };

/* What MPI's constants become. No int, address or handle has these values. */
#define STORE_CONSTANT(number) (INT64_MIN + (number))
#define STORE_IS_CONSTANT(value) ((int64_t)(value) < STORE_CONSTANT(64))
#define STORE_NULL_POINTER STORE_CONSTANT(0)
#define STORE_NULL_HANDLE STORE_CONSTANT(1) /* such as MPI_COMM_NULL */
#define STORE_WILDCARD STORE_CONSTANT(2)
#define STORE_NO_PROCESS STORE_CONSTANT(3)
#define STORE_IS_ROOT STORE_CONSTANT(4)
#define STORE_IN_PLACE STORE_CONSTANT(5)
#define STORE_WORLD STORE_CONSTANT(6)
#define STORE_SELF STORE_CONSTANT(7)
#define STORE_DONE_REQUEST STORE_CONSTANT(8) /* the handle of all that are done from the start */
#define STORE_FIRST_OP STORE_CONSTANT(16)

/* In MPICH's order. */
/* clang-format off */
#define STORE_OPS(X) \
    X(MAX, max) X(MIN, min) X(SUM, sum) X(PROD, prod) X(LAND, land) X(BAND, band) X(LOR, lor) \
    X(BOR, bor) X(LXOR, lxor) X(BXOR, bxor) X(MINLOC, minloc) X(MAXLOC, maxloc) \
    X(REPLACE, replace) X(NO_OP, no_op)
/* clang-format on */
#define STORE_OP_NAME(name, symbol) STORE_REDUCE_##name,
enum store_reduction { STORE_OPS(STORE_OP_NAME) STORE_REDUCTION_END };

enum store_call_form { STORE_FORM_IMMEDIATE = 1, STORE_FORM_PERSISTENT = 2, STORE_FORM_POLL = 4 };
enum { STORE_MOST_ARGUMENTS = 13 };

/* Before the function's first call. */
struct store_function {
    uint32_t head, kind;
    uint16_t id;
    uint8_t verb, detail, form;
    char letters[19];
    char name[40];
};

/* How a member sees a communicator. `id` is that of its record in the process's stream. */
struct store_membership {
    uint32_t id;
    int32_t rank, size, remote_size;
};

/* MPI is running. */
struct store_start {
    uint32_t head, kind;
    int32_t thread_level, largest_tag;
    struct store_membership world, self;
};

struct store_extents {
    int64_t size, extent, true_start, true_extent;
};

/* Before the type's first use. */
struct store_basic_type {
    uint32_t head, kind;
    int64_t handle;
    struct store_extents extents;
    char name[64];
};

/* A frame of the calling thread, and a word in it that points to the buffer, or 0. */
struct store_clue {
    uint64_t place, frame_address, sp, rbp, pointer;
};

/* Before a call: what tells the variable behind one of its buffers. Made the first time. */
struct store_buffer {
    uint32_t head, kind;
    uint32_t location, node;
    uint64_t address;
    uint64_t static_place; /* if it is in a module's data; else 0 */
    struct store_clue clues[];
};

/* Written before the library has the call. */
struct store_call {
    uint32_t head, kind;
    uint32_t location, node;
    uint64_t ticks;
    uint32_t function, reserved;
    int64_t words[]; /* one for each letter, then the lists in their order */
};

/* The sender and tag of a receive, or the fate of any request. */
struct store_completion_of {
    int32_t index;       /* among the call's requests */
    int32_t source, tag; /* negative if they are not known */
    uint32_t is_cancelled;
};

/* The end of the thread's latest call. */
struct store_return {
    uint32_t head, kind;
    uint32_t location;
    uint16_t error;        /* its class */
    uint16_t found;        /* 0 for a poll that found nothing */
    int64_t request, made; /* handles */
    /* Then a store_membership for a new communicator, store_extents for a new type, and else any
     * number of store_completion_of. */
    int64_t words[];
};

/* During a call: the buffer that the call at this node gave MPI to send has changed since. */
struct store_changed {
    uint32_t head, kind;
    uint32_t location, start_location, start_node, reserved;
};

/* A callback or the library itself made or freed an object with this handle. */
struct store_forget {
    uint32_t head, kind;
    int64_t handle;
};
