/* The exported symbols. MPI_* and PMPI_* are both interposed, since each Fortran binding ends in
 * one or the other; mpi_intercept counts only the outermost. */
#include "adapters/mpi/intercept.h"

enum function_index {
#define CALL(name, arity, family, detail, options) INDEX_##name,
#define FORTRAN(name, fortran_name, arity)
#include "adapters/mpi/functions.def"
};

static const struct mpi_function functions[] = {
#define CALL(name, arity, family, detail, options) \
    {STORE_FIRST_DEFINED_REGION + INDEX_##name, arity, MPI_FAMILY_##family, detail, options, #name},
#define FORTRAN(name, fortran_name, arity)
#include "adapters/mpi/functions.def"
};

#define WORDS_0(type)
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_11(type) WORDS_10(type), type k
#define WORDS_12(type) WORDS_11(type), type l
#define WORDS_13(type) WORDS_12(type), type m

const struct mpi_function *const mpi_test_function = &functions[INDEX_MPI_Test];

ALWAYS_INLINE mpi_route *route_of(const struct mpi_function *function)
{
    if (function->options & POLL)
        return mpi_intercept_poll;
    if (function->options)
        return mpi_intercept;
    return function->family == MPI_FAMILY_SEND      ? mpi_intercept_send
           : function->family == MPI_FAMILY_RECEIVE ? mpi_intercept_receive
                                                    : mpi_intercept;
}

/* Weak, so that a wrapper written by hand takes its place. */
#define WRAPPER(symbol, name, arity)                                                              \
    EXPORT __attribute__((weak)) int symbol(WORDS_##arity(mpi_word))                              \
    {                                                                                             \
        static struct mpi_target target;                                                          \
        const struct mpi_function *function = &functions[INDEX_##name];                           \
        mpi_word args[6 + ((arity) > 6) * ((arity)-6)] = {WORDS_##arity()};                       \
        return route_of(function)(function, args, (const uintptr_t *)ARCH_RETURN_SLOT(), &target, \
                                  #symbol);                                                       \
    }

#define CALL(name, arity, family, detail, options) \
    WRAPPER(name, name, arity) WRAPPER(P##name, name, arity)
/* These have at most six arguments, all of which mpi_intercept passes on. */
#define FORTRAN(name, fortran_name, arity) \
    WRAPPER(fortran_name##_, name, arity) WRAPPER(fortran_name##_f08_, name, arity)
#include "adapters/mpi/functions.def"
