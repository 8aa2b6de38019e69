#include "model/depot.h"

#include "base/scratch.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 16 << 20, MOST_RESIDENT = 16 << 20 };

struct depot {
    ARRAY(struct depot_block *) blocks;
    ARRAY(struct depot_block *) resident; /* of the mapped ones */
    size_t in_memory, resident_size;
    struct scratch scratch;
};

/* Null if there is no room. Memory may still have some. */
static char *map_copy(struct scratch *scratch, const struct depot_block *block)
{
    if (!scratch->fd && !scratch->error)
        error_free(scratch_open(scratch));
    uint64_t offset = ROUND_UP(scratch->size, (uint64_t)getpagesize());
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || offset + block->size > limit.rlim_cur)
        return NULL; /* trying would raise SIGXFSZ */
    scratch_write(scratch, offset, block->bytes, block->size);
    void *copy = scratch->error ? MAP_FAILED
                                : mmap(NULL, block->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                       scratch->fd, (off_t)offset);
    return copy == MAP_FAILED ? NULL : copy;
}

struct depot_block *depot_keep(struct run *run, struct depot_block block)
{
    struct depot *depot = run->depot = run->depot ? run->depot : allocate(1, sizeof *depot);
    char *mapped =
        depot->in_memory + block.size > MOST_IN_MEMORY ? map_copy(&depot->scratch, &block) : NULL;
    char *bytes = mapped ? mapped : memcpy(allocate(block.size, 1), block.bytes, block.size);
    depot->in_memory += mapped ? 0 : block.size;
    struct depot_block *kept = arena_allocate(&run->arena, sizeof *kept);
    *kept =
        (struct depot_block){depot,
                             bytes,
                             block.size,
                             (struct row *)(bytes + ((char *)block.row_shapes - block.bytes)),
                             (struct value *)(bytes + ((char *)block.value_shapes - block.bytes)),
                             .is_mapped = mapped != NULL,
                             .is_resident = !mapped};
    ARRAY_PUSH(depot->blocks, kept);
    return kept;
}

static void release_pages(struct depot *depot)
{
    ARRAY_EACH (block, depot->resident) {
        madvise((*block)->bytes, (*block)->size, MADV_DONTNEED);
        (*block)->is_resident = false;
    }
    depot->resident.count = depot->resident_size = 0;
}

/* The kernel maps pages all round the one that is read, so a visit counts as the whole block. */
void depot_note_visit(struct depot_block *block)
{
    struct depot *depot = block->depot;
    if (depot->resident_size + block->size > MOST_RESIDENT)
        release_pages(depot);
    block->is_resident = true;
    depot->resident_size += block->size;
    ARRAY_PUSH(depot->resident, block);
}

void depot_free(struct depot *depot)
{
    if (!depot)
        return;
    ARRAY_EACH (block, depot->blocks)
        if ((*block)->is_mapped)
            munmap((*block)->bytes, (*block)->size);
        else
            free((*block)->bytes);
    scratch_close(&depot->scratch);
    free(depot->blocks.items);
    free(depot->resident.items);
    free(depot);
}
