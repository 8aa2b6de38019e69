#include "runtime/tree.h"

#include "base/syscall.h"
#include "runtime/budget.h"
#include "runtime/modules.h"
#include "runtime/stack.h"
#include "store/python.h"

static bool has_code_address(uint64_t key)
{
    return STORE_KEY_TAG(key) < STORE_TAG_CALL_END || STORE_KEY_TAG(key) == STORE_TAG_CALLER;
}

/* A key that has this bit matches no event. */
static uint64_t hidden_bit(uint64_t key)
{
    return has_code_address(key) ? ARCH_NO_CODE_BIT : 0;
}

static uint64_t place_of(uint64_t key)
{
    if (STORE_KEY_TAG(key) == STORE_TAG_LINK)
        return (key >> RT_LINK_NODE_BITS & ((1U << (47 - RT_LINK_NODE_BITS)) - 1)) << 32 |
               (key & ((1U << RT_LINK_NODE_BITS) - 1));
    if (STORE_KEY_TAG(key) == STORE_TAG_LINE)
        return STORE_PLACE(STORE_PYTHON_MODULE, key);
    return has_code_address(key) ? rt_place(key & ((UINT64_C(1) << CPU_ADDRESS_BITS) - 1)) : 0;
}

static void insert(struct store_node **table, uint64_t mask, struct store_node *node)
{
    uint64_t slot = rt_node_hash(node->parent, node->key & ~hidden_bit(node->key));
    while (table[slot & mask])
        slot++;
    table[slot & mask] = node;
}

/* An outgrown table stays mapped until the thread ends, since a signal handler may grow the table
 * under a look-up. Each has the address of the one before in a slot past its end. */
static size_t table_size(uint64_t slots)
{
    return (slots + 1) * sizeof(void *);
}

void rt_tree_free(struct rt_thread *thread)
{
    struct store_node **table = thread->table;
    for (uint64_t slots = thread->table_mask + 1; slots > RT_FIRST_TABLE_SLOTS; slots /= 2) {
        struct store_node **earlier = (struct store_node **)table[slots];
        SYS(munmap, table, table_size(slots));
        table = earlier;
    }
}

/* A sparse table, because each collision costs the hot path a mispredicted branch. */
static bool make_room_in_table(struct rt_thread *thread)
{
    uint64_t slots = thread->table_mask + 1;
    uint64_t sparseness = thread->node_count < 4096 ? 8 : 3;
    if (thread->node_count * sparseness < slots)
        return true;
    struct store_node **table = sys_pages(table_size(2 * slots));
    if (!table)
        return thread->node_count + 1 < slots;
    for (uint64_t i = 0; i < slots; i++)
        if (thread->table[i])
            insert(table, 2 * slots - 1, thread->table[i]);
    table[2 * slots] = (struct store_node *)thread->table;
    thread->table = table;
    thread->table_mask = 2 * slots - 1;
    return true;
}

static struct store_node *create(struct rt_thread *thread, uint32_t parent, uint64_t key,
                                 uint64_t place, bool folded)
{
    struct store_node *node =
        make_room_in_table(thread) ? store_begin(&thread->stream, STORE_NODE, sizeof *node) : NULL;
    if (!node)
        return NULL;
    uint32_t index = thread->node_count++;
    *node = (struct store_node){
        node->head,       parent,          {index, folded ? parent : index}, key, place,
        .min = INT64_MAX, .max = INT64_MIN};
    store_commit(&thread->stream, node);
    insert(thread->table, thread->table_mask, node);
    return node;
}

struct store_node *rt_tree_start(struct rt_thread *thread)
{
    thread->table = thread->first_table;
    thread->table_mask = RT_FIRST_TABLE_SLOTS - 1;
    struct store_node *root =
        create(thread, 0, STORE_KEY(STORE_TAG_REGION, STORE_REGION_ROOT), 0, false);
    thread->lost_node = create(thread, 0, STORE_KEY(STORE_TAG_REGION, STORE_REGION_LOST), 0, false);
    return root;
}

/* A module that is loaded again where it was gets its old nodes back. */
static struct store_node *revive(const struct rt_thread *thread, uint32_t parent, uint64_t key,
                                 uint64_t place)
{
    for (uint64_t slot = rt_node_hash(parent, key);; slot++) {
        struct store_node *node = thread->table[slot & thread->table_mask];
        if (!node)
            return NULL;
        if (node->key == (key | hidden_bit(key)) && node->parent == parent &&
            node->place == place) {
            node->key = key;
            return node;
        }
    }
}

/* Any region does, but for I/O and allocation, which the shortest functions are full of. */
static bool protects_callers(uint64_t key)
{
    unsigned tag = STORE_KEY_TAG(key);
    uint32_t region = tag == STORE_TAG_REGION ? (uint32_t)key : tag;
    return tag != STORE_TAG_FUNCTION && (tag < STORE_TAG_CALL_END || tag == STORE_TAG_REGION) &&
           (region < RT_FIRST_IO_REGION || region >= RT_END_OF_MEMORY_REGIONS);
}

struct store_node *rt_add_node(struct rt_thread *thread, uint32_t parent, uint64_t key)
{
    struct store_node *node = NULL;
    if (!thread->stream.error || store_stream_reserve(&thread->stream, 2 * sizeof *node)) {
        uint64_t mask = rt_block_signals();
        uint64_t place = place_of(key);
        /* Calls into a library are never folded: their bytes hang under them. */
        bool foldable =
            STORE_KEY_TAG(key) == STORE_TAG_FUNCTION || STORE_KEY_TAG(key) == STORE_TAG_REGION;
        bool at_limit =
            rt_depth(thread) >= RT_DEEPEST_PATH - 1 || thread->node_count >= RT_MOST_NODES;
        node = revive(thread, parent, key, place);
        if (!node)
            node = create(thread, parent, key, place, foldable && at_limit);
        if (protects_callers(key))
            rt_budget_protect_open_functions(thread);
        rt_restore_signals(mask);
    }
    if (node)
        return node;
    rt_thread_lost(thread, thread->stream.error);
    return thread->lost_node;
}

void rt_tree_hide_unloaded(struct rt_thread *thread)
{
    for (uint64_t i = 0; i <= thread->table_mask; i++) {
        struct store_node *node = thread->table[i];
        if (node && has_code_address(node->key) &&
            !rt_module_is_loaded(STORE_PLACE_MODULE(node->place)))
            node->key |= hidden_bit(node->key);
    }
}
