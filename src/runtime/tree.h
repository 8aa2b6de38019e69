/* A thread's call tree. Only its thread touches it, during an update (see rt_claim). */
#pragma once

#include "runtime/arch/arch.h"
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

/* A CRC is linear, so the parent is scrambled before it meets the key. */
#define RT_PARENT_SPREAD 0x61c88647U

ALWAYS_INLINE uint64_t rt_node_hash(uint32_t parent, uint64_t key)
{
    return arch_hash(parent * RT_PARENT_SPREAD, key);
}

ALWAYS_INLINE struct store_node *rt_find_node(const struct rt_thread *thread, uint32_t parent,
                                              uint64_t key)
{
    for (uint64_t slot = rt_node_hash(parent, key);; slot++) {
        /* The mask first: an old mask fits a new table, but not the other way round. */
        uint64_t mask = OBSERVE(thread->table_mask);
        struct store_node *node = thread->table[slot & mask];
        if (UNLIKELY(!node) || LIKELY(node->key == key && node->parent == parent))
            return node;
    }
}

/* Creates the root, which it returns, and the node that takes what finds no room. */
struct store_node *rt_tree_start(struct rt_thread *thread);

/* Returns thread->lost_node if there is no room. */
COLD struct store_node *rt_add_node(struct rt_thread *thread, uint32_t parent, uint64_t key);

/* Finds or adds a node. */
ALWAYS_INLINE struct store_node *rt_node(struct rt_thread *thread, uint32_t parent, uint64_t key)
{
    struct store_node *node = rt_find_node(thread, parent, key);
    return LIKELY(node) ? node : rt_add_node(thread, parent, key);
}

ALWAYS_INLINE struct store_node *rt_child(struct rt_thread *thread,
                                          const struct store_frame *parent, uint64_t key)
{
    return rt_node(thread, parent->id.scope, key);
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
