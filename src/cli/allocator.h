/* Some libraries crash when an allocation fails, and others quietly give less: a function without
 * its name, a directory without its files. So the command stands in front of malloc. */
#pragma once

/* From now on, running out of memory inside a library is the same as in `allocate`. */
void allocator_insist(void);
