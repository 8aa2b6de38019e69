/* Notes where a buffer lies, or what points to it, so that the debug information can tell its
 * variable afterwards. That takes an unwind, so each call site gets only a few looks. */
#include "adapters/mpi/check/checked.h"

#include "runtime/modules.h"
#include "runtime/unwind.h"

enum {
    MOST_LOOKS = 6,
    NEAR_FRAMES = 5,       /* searched for pointers */
    SEARCHED_BYTES = 2048, /* at each end of one */
    MOST_CLUES = 24,
    DEEPEST = 64,
};

struct looks {
    mpi_word key;
    uint64_t seen[MOST_LOOKS];
};
_Static_assert(sizeof(struct looks) <= MPI_ENTRY_SIZE, "they fit an entry");

static struct mpi_table looks_by_site;

struct clues {
    struct store_clue items[MOST_CLUES];
    size_t count;
};

static bool is_new(const struct checked_call *call, int position)
{
    mpi_word key = ((mpi_word)call->location << 32 | call->node) << 4 | (unsigned)position;
    struct looks *looks = mpi_make_entry(&looks_by_site, key);
    /* Not the address itself, which would keep a lost block from being found. */
    uint64_t hash = call->args[position] * HASH_MULTIPLIER | 1;
    for (size_t i = 0; looks && i < MOST_LOOKS && looks->seen[i] != hash; i++) {
        if (!looks->seen[i]) {
            looks->seen[i] = hash;
            return true;
        }
    }
    return false;
}

static void add_clue(struct clues *clues, struct store_clue clue, uintptr_t pointer)
{
    clue.pointer = pointer;
    if (clues->count < MOST_CLUES)
        clues->items[clues->count++] = clue;
}

static void seek_pointers(struct clues *clues, struct store_clue frame, uintptr_t address)
{
    for (uintptr_t at = frame.sp; at < frame.frame_address; at += sizeof address) {
        if (at - frame.sp == SEARCHED_BYTES)
            at = MAX(at, frame.frame_address - SEARCHED_BYTES);
        if (*(const uintptr_t *)at == address)
            add_clue(clues, frame, at);
    }
}

__attribute__((noinline)) static void gather(struct clues *clues, const struct checked_call *call,
                                             uintptr_t address, bool is_static)
{
    struct rt_cursor cursor;
    rt_cursor_here(&cursor, rt_self);
    bool is_local = address >= (uintptr_t)call->slot && address < cursor.high;
    for (int depth = 0; cursor.high && depth < (is_local ? DEEPEST : NEAR_FRAMES);) {
        struct store_clue frame = {.sp = cursor.sp, .rbp = cursor.fp};
        bool is_callers = cursor.slot >= (int64_t)call->slot;
        if (rt_cursor_step(&cursor, &frame.place) != RT_STEPPED)
            return;
        frame.frame_address = cursor.sp;
        depth += is_callers;
        if (is_callers && (is_static || (address >= frame.sp && address < frame.frame_address)))
            add_clue(clues, frame, 0);
        else if (is_callers && !is_local)
            seek_pointers(clues, frame, address);
    }
}

void check_log_clues(const struct checked_call *call)
{
    const char *letters = call->signature->letters;
    for (int i = 0; call->node && letters[i]; i++) {
        uintptr_t address = call->args[i];
        if ((letters[i] != STORE_ARG_SEND_BUFFER && letters[i] != STORE_ARG_RECEIVE_BUFFER &&
             letters[i] != STORE_ARG_BUFFER) ||
            address < STORE_PAGE || address == mpi.abi.in_place || !is_new(call, i))
            continue;
        const struct rt_module *module = rt_known_module(address);
        struct store_buffer record = {
            .kind = STORE_CHECK_BUFFER,
            .location = call->location,
            .node = call->node,
            .address = address,
            .static_place = module ? STORE_PLACE(module->id, address - module->bias) : 0};
        struct clues clues;
        clues.count = 0;
        uint64_t mask = rt_block_signals();
        gather(&clues, call, address, module);
        rt_restore_signals(mask);
        if (clues.count || module)
            check_log(&record, sizeof record, clues.items, clues.count * sizeof *clues.items);
    }
}
