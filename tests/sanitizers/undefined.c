/* UBSan's handlers for the runtime, which cannot load UBSan's library into the programs that it
 * measures. Each faulty place is logged once a process, and the program goes on. */
#include "base/syscall.h"
#include "base/text.h"
#include "reports.h"

/* What every handler's first argument starts with. */
struct place {
    const char *file;
    uint32_t line, column;
};

static void log_fault(struct place *place, const char *kind)
{
    if (!__atomic_exchange_n(&place->column, 0, __ATOMIC_RELAXED))
        return;
    char line[512];
    struct text text = text_in(line, sizeof line);
    text_add(&text, place->file);
    text_add(&text, ":");
    text_add_number(&text, place->line, 10);
    text_add(&text, kind);
    long fd = sys_open(STAVE_REPORTS "/report.runtime", O_WRONLY | O_CREAT | O_APPEND);
    SYS(write, fd, line, text.length);
    SYS(close, fd);
}

#define HANDLER(kind)                               \
    void __ubsan_handle_##kind(struct place *place) \
    {                                               \
        log_fault(place, ": " #kind "\n");          \
    }

HANDLER(add_overflow)
HANDLER(builtin_unreachable)
HANDLER(divrem_overflow)
HANDLER(invalid_builtin)
HANDLER(load_invalid_value)
HANDLER(mul_overflow)
HANDLER(negate_overflow)
HANDLER(nonnull_arg)
HANDLER(nonnull_return_v1)
HANDLER(out_of_bounds)
HANDLER(pointer_overflow)
HANDLER(shift_out_of_bounds)
HANDLER(sub_overflow)
HANDLER(type_mismatch_v1)
HANDLER(vla_bound_not_positive)
