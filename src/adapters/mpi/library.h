/* The MPI library of the process, and what differs between the binary interfaces that Stave knows.
 *
 * Every argument of an MPI function is an integer or a pointer, so it travels in one machine word
 * whatever its type. That lets one adapter serve all interfaces, with no MPI header. */
#pragma once

#include "base/compiler.h"

typedef uintptr_t mpi_word;

enum mpi_abi_kind { MPI_ABI_UNKNOWN, MPI_ABI_OPEN_MPI, MPI_ABI_MPICH, MPI_ABI_STANDARD };

enum {
    MPI_LARGEST_STATUS = 32,
    MPI_LONGEST_VERSION = 8192,
    MPI_ERROR_CLASS_MASK = 0x7f, /* MPICH's error codes carry more above it */
    MPI_UNDEFINED_VALUE = -32766,
    MPI_STANDARD_BYTE = 0x247,
    MPI_STANDARD_CONSTANTS_END = 0x1000
};

#define MPI_INTEL_SHARED_REQUESTS 0xac000000u /* the first of four */

struct mpi_abi {
    enum mpi_abi_kind kind;
    unsigned handle_size, status_size, status_error_offset;
    int any_source, proc_null, root, error_in_status, error_pending;
    int cartesian, graph, distributed_graph, lock_exclusive, threads_multiple;
    mpi_word in_place, status_ignore;
    mpi_word world, self, comm_null, no_op, empty_request, type_null;
};

/* The library's own functions that the adapter asks. All are local: none involves another rank. */
#define MPI_QUERIES(X)                                                                         \
    X(Initialized, int *flag)                                                                  \
    X(Query_thread, int *level)                                                                \
    X(Get_library_version, char *version, int *length)                                         \
    X(Type_size_x, mpi_word type, int64_t *size)                                               \
    X(Get_elements_x, mpi_word status, mpi_word type, int64_t *count)                          \
    X(Test_cancelled, mpi_word status, int *flag)                                              \
    X(Comm_rank, mpi_word comm, int *rank)                                                     \
    X(Comm_size, mpi_word comm, int *size)                                                     \
    X(Comm_remote_size, mpi_word comm, int *size)                                              \
    X(Comm_test_inter, mpi_word comm, int *flag)                                               \
    X(Comm_group, mpi_word comm, mpi_word *group)                                              \
    X(Comm_remote_group, mpi_word comm, mpi_word *group)                                       \
    X(Group_rank, mpi_word group, int *rank)                                                   \
    X(Group_size, mpi_word group, int *size)                                                   \
    X(Group_translate_ranks, mpi_word from, int count, const int *ranks, mpi_word to,          \
      int *translated)                                                                         \
    X(Group_incl, mpi_word group, int count, const int *ranks, mpi_word *made)                 \
    X(Group_free, mpi_word *group)                                                             \
    X(Topo_test, mpi_word comm, int *kind)                                                     \
    X(Cartdim_get, mpi_word comm, int *dimensions)                                             \
    X(Cart_shift, mpi_word comm, int dimension, int step, int *source, int *destination)       \
    X(Cart_get, mpi_word comm, int room, int *sizes, int *periodic, int *coordinates)          \
    X(Request_get_status, mpi_word request, int *flag, mpi_word *status)                       \
    X(Graph_neighbors, mpi_word comm, int rank, int room, int *neighbours)                     \
    X(Dist_graph_neighbors, mpi_word comm, int in, int *sources, int *source_weights, int out, \
      int *targets, int *target_weights)                                                       \
    X(Graph_neighbors_count, mpi_word comm, int rank, int *count)                              \
    X(Dist_graph_neighbors_count, mpi_word comm, int *in, int *out, int *weighted)

struct mpi_library {
    struct mpi_abi abi;
    bool measured; /* false: calls pass through, or take the way of `checked` */
    bool checked;  /* by `stave check` */

    bool many_threads; /* may be in MPI at once */
    uintptr_t object;  /* as rt_find_symbol names it; 0 until a library is found */
    unsigned unloads;  /* addresses found before the last one are stale */
#define DECLARE_QUERY(name, ...) int (*name)(__VA_ARGS__);
    MPI_QUERIES(DECLARE_QUERY)
#undef DECLARE_QUERY
    int (*Group_from_session_pset)(mpi_word session, const char *name,
                                   mpi_word *group); /* or null */
};
extern HIDDEN struct mpi_library mpi;

/* The next definition of this symbol, or 0. Looks for the library too, if none is known yet. */
uintptr_t mpi_find_target(const char *name);

/* Passes all later calls through, with one warning. */
void mpi_give_up(void);

/* Forgets the library if dlclose has removed it. */
void mpi_library_check(void);

/* An argument of a handle type. The upper half of a word that carries an int is undefined. */
static inline mpi_word mpi_handle(mpi_word argument)
{
    return mpi.abi.handle_size == sizeof(mpi_word) ? argument : (uint32_t)argument;
}

static inline mpi_word mpi_handle_at(mpi_word array, size_t index)
{
    return mpi.abi.handle_size == sizeof(mpi_word) ? ((const mpi_word *)array)[index]
                                                   : ((const uint32_t *)array)[index];
}

/* The standard interface hides these two fields, so its library is asked. */
int64_t mpi_ask_status_bytes(mpi_word status);
bool mpi_ask_status_cancelled(mpi_word status);

/* The bytes that a status reports. */
static inline int64_t mpi_status_bytes(mpi_word status)
{
    const uint32_t *fields = (const uint32_t *)status;
    if (mpi.abi.kind == MPI_ABI_OPEN_MPI)
        return (int64_t)((uint64_t)fields[5] << 32 | fields[4]);
    if (UNLIKELY(mpi.abi.kind == MPI_ABI_STANDARD))
        return mpi_ask_status_bytes(status);
    return (int64_t)((uint64_t)(fields[1] >> 1) << 32 | fields[0]);
}

static inline int mpi_status_source(mpi_word status)
{
    return ((const int *)status)[mpi.abi.kind == MPI_ABI_MPICH ? 2 : 0];
}

static inline int mpi_status_tag(mpi_word status)
{
    return ((const int *)status)[mpi.abi.kind == MPI_ABI_MPICH ? 3 : 1];
}

static inline bool mpi_status_cancelled(mpi_word status)
{
    const int *fields = (const int *)status;
    if (UNLIKELY(mpi.abi.kind == MPI_ABI_STANDARD))
        return mpi_ask_status_cancelled(status);
    return mpi.abi.kind == MPI_ABI_OPEN_MPI ? fields[3] : fields[1] & 1;
}

/* The bytes of a receive; -1 if it was cancelled, or from MPI_PROC_NULL. */
static inline int64_t mpi_status_message(mpi_word status)
{
    return mpi_status_cancelled(status) || mpi_status_source(status) == mpi.abi.proc_null
               ? -1
               : mpi_status_bytes(status);
}

/* Whether this is a handle that the library gives all requests that are complete from the start. */
static inline bool mpi_is_shared_request(mpi_word request)
{
    enum { MPICH_KIND_SHIFT = 26, MPICH_BUILT_IN_REQUEST = 0x1b };
    if (mpi.abi.kind == MPI_ABI_OPEN_MPI)
        return request == mpi.abi.empty_request;
    /* Behind the standard interface, it points to MPICH's object, which starts with MPICH's handle.
     */
    if (UNLIKELY(mpi.abi.kind == MPI_ABI_STANDARD) && request >= MPI_STANDARD_CONSTANTS_END)
        request = *(const uint32_t *)request;
    return request >> MPICH_KIND_SHIFT == MPICH_BUILT_IN_REQUEST ||
           (mpi.abi.empty_request && request - mpi.abi.empty_request < 4);
}

/* Only for arguments that the library has accepted. With no elements, the type may be invalid. */
static inline int64_t mpi_bytes(int64_t count, mpi_word type)
{
    int64_t size = 0;
    if (count > 0)
        mpi.Type_size_x(type, &size);
    return count * size;
}

/* The same before the library has seen the arguments; -1 where asking it would raise an error. */
static inline int64_t mpi_unchecked_bytes(int64_t count, mpi_word type)
{
    /* MPICH's handles have the kind of storage and of object on top, and a basic type its size. */
    enum { KIND_SHIFT = 26, BASIC_TYPE = 0x13, DIRECT_TYPE = 0x23, INDIRECT_TYPE = 0x33 };
    unsigned kind = (uint32_t)type >> KIND_SHIFT;
    if (count < 0)
        return -1;
    if (mpi.abi.kind != MPI_ABI_MPICH)
        return type && type != mpi.abi.type_null ? mpi_bytes(count, type) : -1;
    if (kind == BASIC_TYPE)
        return count * (int64_t)(type >> 8 & 0xff);
    return kind == DIRECT_TYPE || kind == INDIRECT_TYPE ? mpi_bytes(count, type) : -1;
}
