#include "code.h"

#include <link.h>
#include <sys/stat.h>

static volatile double cell;

#define BODY(name)                 \
    static void name(void)         \
    {                              \
        cell = cell * cell + cell; \
        cell = cell * cell - cell; \
    }
#define ENTRY(name) name,
// clang-format off
#define TEN(X, stem) X(stem##0) X(stem##1) X(stem##2) X(stem##3) X(stem##4) \
                     X(stem##5) X(stem##6) X(stem##7) X(stem##8) X(stem##9)
// clang-format on
// clang-format off
#define HUNDRED(X, stem) \
    TEN(X, stem##0) TEN(X, stem##1) TEN(X, stem##2) TEN(X, stem##3) TEN(X, stem##4) \
    TEN(X, stem##5) TEN(X, stem##6) TEN(X, stem##7) TEN(X, stem##8) TEN(X, stem##9)
#define FUNCTIONS(X) \
    X(simulate) X(step) X(interpolate) TEN(X, stage_0) TEN(X, stage_1) \
    HUNDRED(X, kernel_0) HUNDRED(X, kernel_1) HUNDRED(X, kernel_2)
// clang-format on

FUNCTIONS(BODY)
static void (*const functions[FIRST_KERNEL + MOST_KERNELS])(void) = {FUNCTIONS(ENTRY)};

static uint64_t bias;

/* The executable comes first. */
static int note_bias(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    bias = object->dlpi_addr;
    return 1;
}

bool describe_program(struct store_module *module)
{
    struct stat status;
    dl_iterate_phdr(note_bias, NULL);
    if (stat("/proc/self/exe", &status))
        return false;
    *module = (struct store_module){
        .id = PROGRAM_MODULE, .file_size = (uint64_t)status.st_size, .modified_s = status.st_mtime};
    return true;
}

uint64_t place_in(unsigned function, unsigned depth)
{
    return STORE_PLACE(PROGRAM_MODULE, (uintptr_t)functions[function] - bias + 4 * (uint64_t)depth);
}
