/* What the adapter knows about a live handle, for any thread and without a lock.
 *
 * Entries are never removed. Libraries recycle their handles, so a table grows only with the most
 * that were alive at once, and whoever creates an object overwrites its handle's entry. */
#pragma once

#include "adapters/mpi/library.h"

enum { MPI_ENTRY_SIZE = 64, MPI_TABLE_LEVELS = 9 };

/* All zero is empty. An entry has MPI_ENTRY_SIZE bytes and starts with its handle. */
struct mpi_table {
    char *levels[MPI_TABLE_LEVELS];
};

/* Null if the handle has no entry. */
void *mpi_find_entry(struct mpi_table *table, mpi_word handle);

/* Adds a zero entry if need be. Null if there is no memory. */
void *mpi_make_entry(struct mpi_table *table, mpi_word handle);
