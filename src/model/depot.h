/* Where a large run keeps its locations' arrays: in blocks, the first of them in memory and the
 * rest in a mapped scratch file, of which little stays resident. Their items may change, but none
 * may be added. rows.h reads them. */
#pragma once

#include "model/rows.h"

/* Takes a copy of the bytes, and moves the block's shapes there. The result lives as long as the
 * run. */
struct depot_block *depot_keep(struct run *run, struct depot_block block);

void depot_free(struct depot *depot);
