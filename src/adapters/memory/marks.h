/* The size of every live block, by its address, without a lock and without a header in the block.
 *
 * Each 8 bytes of the address space have one byte here, so a block's bytes are its owner's alone.
 * The first holds a small size. A block that is larger has seven more to hold it in. */
#pragma once

#include "base/cpu.h"

enum {
    MARK_GRAIN = 8,
    MARK_LEAF_BITS = 25,
    MARK_ADDRESS_BITS = CPU_ADDRESS_BITS,
    MARKS_IN_LEAF = (1 << MARK_LEAF_BITS) / MARK_GRAIN,
    MARK_STARTS_BLOCK = 0x80, /* no byte of a size has this bit */
    MARK_HAS_TICKET = 0x40,
    MARK_LARGE = 0x3f,
};

struct mark_leaf {
    uint8_t marks[MARKS_IN_LEAF + 8];
    uint32_t tickets[MARKS_IN_LEAF]; /* see ledger.h; most are never touched */
};

struct block {
    size_t size;
    uint32_t ticket;
    bool known;
};

extern HIDDEN struct mark_leaf **mark_leaves;

/* Starts with no blocks. A forked child has none of the earlier marks' pages. */
bool marks_start(void);

struct mark_leaf *marks_add_leaf(uintptr_t address);

ALWAYS_INLINE bool marks_can_hold(uintptr_t address)
{
    return !(address & (~UINT64_C(0) << MARK_ADDRESS_BITS | (MARK_GRAIN - 1)));
}

ALWAYS_INLINE struct mark_leaf *marks_leaf(uintptr_t address)
{
    return LIKELY(marks_can_hold(address)) ? OBSERVE(mark_leaves[address >> MARK_LEAF_BITS]) : NULL;
}

ALWAYS_INLINE size_t mark_index(uintptr_t address)
{
    return address / MARK_GRAIN % MARKS_IN_LEAF;
}

/* Between a number of 49 bits, and seven bytes with 7 of them each. */
ALWAYS_INLINE uint64_t mark_spread(uint64_t bits)
{
    bits = (bits & 0xfffffff) | (bits >> 28) << 32;
    bits = (bits & 0x00003fff00003fff) | (bits & 0x0fffc0000fffc000) << 2;
    return (bits & 0x007f007f007f007f) | (bits & 0x3f803f803f803f80) << 1;
}

ALWAYS_INLINE uint64_t mark_gather(uint64_t bytes)
{
    bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
    bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
    return (bytes & 0xfffffff) | (bytes >> 32) << 28;
}

ALWAYS_INLINE void mark_put(struct mark_leaf *leaf, uintptr_t address, struct block block)
{
    size_t index = mark_index(address);
    uint64_t first = MARK_STARTS_BLOCK;
    if (UNLIKELY(block.ticket)) {
        first |= MARK_HAS_TICKET;
        leaf->tickets[index] = block.ticket;
    }
    /* Sizes come in no order, so a branch on them would often be mispredicted. */
    uint8_t nowhere[sizeof first];
    uintptr_t is_small = -(uintptr_t)(block.size < MARK_LARGE);
    uint64_t all = first | MIN(block.size, MARK_LARGE) | mark_spread(block.size) << 8;
    __builtin_memcpy(
        (void *)(((uintptr_t)nowhere & is_small) | ((uintptr_t)&leaf->marks[index] & ~is_small)),
        &all, sizeof all);
    leaf->marks[index] = (uint8_t)all;
}

/* The block that starts here, if there is one. */
ALWAYS_INLINE struct block mark_peek(const struct mark_leaf *leaf, uintptr_t address)
{
    size_t index = mark_index(address);
    uint64_t first = leaf->marks[index], rest;
    if (!(first & MARK_STARTS_BLOCK))
        return (struct block){0};
    __builtin_memcpy(&rest, &leaf->marks[index], sizeof rest);
    uint64_t is_small = -(uint64_t)((first & MARK_LARGE) < MARK_LARGE);
    size_t size = (first & MARK_LARGE & is_small) | (mark_gather(rest >> 8) & ~is_small);
    return (struct block){size, UNLIKELY(first & MARK_HAS_TICKET) ? leaf->tickets[index] : 0, true};
}

/* The same, and removes it. */
ALWAYS_INLINE struct block mark_take(struct mark_leaf *leaf, uintptr_t address)
{
    struct block block = mark_peek(leaf, address);
    if (block.known)
        leaf->marks[mark_index(address)] = 0;
    return block;
}
