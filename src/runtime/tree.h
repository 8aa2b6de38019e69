/* A thread's call tree. Only its thread touches it, during an update (see rt_claim). */
#pragma once

#include "runtime/thread.h"

/* Past either limit, new nodes become siblings of their caller. Visits and exclusive times stay
 * exact, and the tree stops growing with the depth of a recursion. */
enum { RT_DEEPEST_PATH = 1024, RT_MOST_NODES = 1 << 19 };

enum { RT_LINK_NODE_BITS = 23 };

/* The key of a node that stands for a node of `owner`. What is entered under it, in any thread of
 * the process, hangs under that node in the report. */
static inline uint64_t rt_link_key(const struct rt_thread *owner, uint32_t node)
{
    return STORE_KEY(STORE_TAG_LINK, (uint64_t)owner->stream.id << RT_LINK_NODE_BITS | node);
}

ALWAYS_INLINE uint64_t rt_node_hash(uint32_t parent, uint64_t key)
{
    /* The tag is folded down, since a product's middle bits do not depend on a factor's top ones.
     */
    return ((key ^ (key >> 29) ^ (uint64_t)parent << 20) * HASH_MULTIPLIER) >> 40;
}

ALWAYS_INLINE struct store_node *rt_find_node(const struct rt_thread *thread, uint32_t parent,
                                              uint64_t key)
{
    for (uint64_t slot = rt_node_hash(parent, key);; slot++) {
        struct store_node *node = thread->table[slot & thread->table_mask];
        if (UNLIKELY(!node) || LIKELY(node->key == key && node->parent == parent))
            return node;
    }
}

/* Creates the root, which it returns, and the node that takes what finds no room. */
struct store_node *rt_tree_start(struct rt_thread *thread);

/* Returns thread->lost_node if there is no room. */
COLD struct store_node *rt_add_node(struct rt_thread *thread, const struct store_frame *parent,
                                    uint64_t key);

ALWAYS_INLINE struct store_node *rt_child(struct rt_thread *thread,
                                          const struct store_frame *parent, uint64_t key)
{
    struct store_node *node = rt_find_node(thread, parent->id.scope, key);
    return LIKELY(node) ? node : rt_add_node(thread, parent, key);
}

ALWAYS_INLINE void rt_widen_range(struct store_node *node, int64_t value)
{
    if (UNLIKELY(value < node->min))
        node->min = value;
    if (UNLIKELY(value > node->max))
        node->max = value;
}

/* Keeps code that now lies at an unloaded module's addresses from finding that module's nodes. */
void rt_tree_hide_unloaded(struct rt_thread *thread);

void rt_tree_free(struct rt_thread *thread);
