/* Notes which nodes a job has, so that a report can name one whose data is missing. */
#pragma once

#include "cli/run_directory.h"
#include "store/writer.h"

/* Before the command starts: what the launcher says of the ranks and nodes. */
void roster_begin(struct store_stream *launch, const struct run_directory *directory);

/* When it has ended: the nodes that have written. */
void roster_end(struct store_stream *launch, const struct run_directory *directory);
