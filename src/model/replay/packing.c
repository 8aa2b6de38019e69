/* Two words at a time, moved into place by one shuffle of their bytes. */
#include "model/replay/packing.h"

typedef uint8_t bytes __attribute__((vector_size(16)));
typedef word word_pair __attribute__((vector_size(16)));
typedef bytes loose_bytes __attribute__((aligned(1), may_alias));
typedef word loose_word __attribute__((aligned(1), may_alias));

#ifdef __x86_64__

#include <emmintrin.h>

static bool can_shuffle(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("ssse3");
}

ALWAYS_INLINE bytes shuffle_at_once(bytes value, const bytes *order)
{
    __asm__("pshufb %1, %0" : "+x"(value) : "m"(*order));
    return value;
}

/* A bit for each. */
ALWAYS_INLINE unsigned zero_bytes(bytes value)
{
    return (unsigned)_mm_movemask_epi8((__m128i)(value == 0));
}

#else

#include <arm_neon.h>

static bool can_shuffle(void)
{
    return true;
}

ALWAYS_INLINE bytes shuffle_at_once(bytes value, const bytes *order)
{
    return (bytes)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)*order);
}

ALWAYS_INLINE unsigned zero_bytes(bytes value)
{
    uint8x16_t bits = vceqzq_u8((uint8x16_t)value) & (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
}

#endif

enum { BUNDLE = 8 };
enum { ZERO_BYTE = 0x80 }; /* in a shuffle */

/* By the byte that holds a pair's two lengths. */
static struct layout {
    bytes squeezing, spreading;
    size_t size;
} __attribute__((aligned(64))) layouts[256];

/* By a mask of a word's zero bytes: its length, as the low and as the high half of that byte. */
static uint32_t low_lengths[256], high_lengths[256];

/* SSSE3 has the shuffle as an instruction, but some virtual machines hide it. */
static bool has_shuffle;

__attribute__((constructor)) static void make_tables(void)
{
    has_shuffle = can_shuffle();
    for (unsigned zeros = 0; zeros < 255; zeros++) {
        low_lengths[zeros] = 32 - __builtin_clz(255 - zeros);
        high_lengths[zeros] = low_lengths[zeros] << 4;
    }
    for (unsigned first = 0; first <= 8; first++)
        for (unsigned second = 0; second <= 8; second++) {
            struct layout *layout = &layouts[first | second << 4];
            layout->size = first + second;
            layout->spreading |= ZERO_BYTE;
            for (unsigned packed = 0; packed < layout->size; packed++) {
                unsigned spread = packed < first ? packed : packed - first + 8;
                layout->squeezing[packed] = spread;
                layout->spreading[spread] = packed;
            }
        }
}

void pack_without_shuffle(void)
{
    has_shuffle = false;
}

ALWAYS_INLINE bytes shuffle(bytes value, const bytes *order, bool by_instruction)
{
    if (!by_instruction) {
        bytes result = {0};
        for (int i = 0; i < 16; i++)
            result[i] = (*order)[i] == ZERO_BYTE ? 0 : value[(*order)[i]];
        return result;
    }
    return shuffle_at_once(value, order);
}

ALWAYS_INLINE bytes load_pair(const word *record, size_t pair, unsigned words)
{
    const word *place = record + 2 * pair;
    if (2 * pair + 1 == words)
        return (bytes)(word_pair){*(const loose_word *)place};
    return *(const loose_bytes *)place;
}

ALWAYS_INLINE void store_pair(word *record, size_t pair, unsigned words, bytes value)
{
    word *place = record + 2 * pair;
    if (2 * pair + 1 == words)
        *(loose_word *)place = ((word_pair)value)[0];
    else
        *(loose_bytes *)place = value;
}

/* A bundle is a word of lengths and up to 8 pairs. The pairs' addresses are slow to find, and in
 * many virtual machines no load may pass such a store. So all of a bundle's loads come first. */
ALWAYS_INLINE uint8_t *pack_bundle(uint8_t *to, const word *records, const uint32_t *order,
                                   size_t first, size_t count, unsigned words, bytes *previous,
                                   bool by_instruction)
{
    size_t pairs = (words + 1) / 2, held = MIN(count * pairs, BUNDLE), sizes[BUNDLE] = {0};
    bytes squeezed[BUNDLE] = {0};
    uint64_t lengths = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < held; i++) {
        size_t record = order ? order[first + i / pairs] : first + i / pairs;
        bytes value = load_pair(records + record * words, i % pairs, words);
        bytes change = value ^ previous[i % pairs];
        size_t zeros = zero_bytes(change);
        uint64_t both = low_lengths[zeros & 255] | high_lengths[zeros >> 8];
        previous[i % pairs] = value;
        squeezed[i] = shuffle(change, &layouts[both].squeezing, by_instruction);
        sizes[i] = layouts[both].size;
        lengths |= both << 8 * i;
    }
    memcpy(to, &lengths, sizeof lengths);
    to += held;
#pragma GCC unroll 8
    for (size_t i = 0; i < held; to += sizes[i++])
        memcpy(to, &squeezed[i], sizeof *squeezed);
    return to;
}

ALWAYS_INLINE const uint8_t *unpack_bundle(const uint8_t *from, word *records, size_t count,
                                           unsigned words, bytes *previous, bool by_instruction)
{
    size_t pairs = (words + 1) / 2;
    const uint8_t *at = from + count * pairs;
#pragma GCC unroll 8
    for (size_t i = 0; i < count * pairs; i++) {
        const struct layout *layout = &layouts[from[i]];
        bytes change;
        memcpy(&change, at, sizeof change);
        at += layout->size;
        previous[i % pairs] ^= shuffle(change, &layout->spreading, by_instruction);
        store_pair(records + i / pairs * words, i % pairs, words, previous[i % pairs]);
    }
    return at;
}

ALWAYS_INLINE uint8_t *pack_all(uint8_t *to, const word *records, const uint32_t *order,
                                size_t count, unsigned words, word *last, bool by_instruction)
{
    size_t pairs = (words + 1) / 2, each = BUNDLE / pairs, i = 0;
    bytes previous[MOST_WORDS / 2];
    memcpy(previous, last, pairs * sizeof *previous);
    for (; i + each <= count; i += each)
        to = pack_bundle(to, records, order, i, each, words, previous, by_instruction);
    for (; each > 1 && i < count; i++)
        to = pack_bundle(to, records, order, i, 1, words, previous, by_instruction);
    memcpy(last, previous, pairs * sizeof *previous);
    return to;
}

ALWAYS_INLINE const uint8_t *unpack_all(const uint8_t *from, word *records, size_t count,
                                        unsigned words, word *last, bool by_instruction)
{
    size_t pairs = (words + 1) / 2, each = BUNDLE / pairs, i = 0;
    bytes previous[MOST_WORDS / 2];
    memcpy(previous, last, pairs * sizeof *previous);
    for (; i + each <= count; i += each)
        from = unpack_bundle(from, records + i * words, each, words, previous, by_instruction);
    for (; each > 1 && i < count; i++)
        from = unpack_bundle(from, records + i * words, 1, words, previous, by_instruction);
    memcpy(last, previous, pairs * sizeof *previous);
    return from;
}

uint8_t *pack(uint8_t *to, const word *records, const uint32_t *order, size_t count, unsigned words,
              word *last)
{
    if (UNLIKELY(!has_shuffle))
        return pack_all(to, records, order, count, words, last, false);
    WITH_CONSTANT_WORDS(words, to = pack_all(to, records, order, count, words, last, true))
    return to;
}

const uint8_t *unpack(const uint8_t *from, word *records, size_t count, unsigned words, word *last)
{
    if (UNLIKELY(!has_shuffle))
        return unpack_all(from, records, count, words, last, false);
    WITH_CONSTANT_WORDS(words, from = unpack_all(from, records, count, words, last, true))
    return from;
}
