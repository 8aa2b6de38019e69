#include "model/loops/mix.h"

#include <math.h>

void mix_add(struct mix *total, const struct mix *part)
{
    total->instructions += part->instructions;
    total->scalar_arithmetic += part->scalar_arithmetic;
    total->vector_arithmetic += part->vector_arithmetic;
    total->flops += part->flops;
    total->loads += part->loads;
    total->stores += part->stores;
    total->data_bytes += part->data_bytes;
    total->frame_accesses += part->frame_accesses;
    total->spills += part->spills;
    total->divisions += part->divisions;
    total->calls += part->calls;
    total->branches += part->branches;
    total->gathers += part->gathers;
    total->atomics += part->atomics;
    total->pauses += part->pauses;
    total->precision_changes += part->precision_changes;
    total->x87 += part->x87;
    total->sse += part->sse;
    total->avx += part->avx;
    total->arithmetic_bits = MAX(total->arithmetic_bits, part->arithmetic_bits);
    total->moved_bits = MAX(total->moved_bits, part->moved_bits);
    total->summed |= part->summed;
    total->overwritten |= part->overwritten;
}

unsigned mix_vector_bits(const struct mix *mix)
{
    return mix->scalar_arithmetic + mix->vector_arithmetic ? mix->arithmetic_bits : mix->moved_bits;
}

double mix_vector_share(const struct mix *mix)
{
    unsigned all = mix->scalar_arithmetic + mix->vector_arithmetic;
    return all ? (double)mix->vector_arithmetic / all : NAN;
}
