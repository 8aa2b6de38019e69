/* --probe: function probes for binaries that were built without. */
#pragma once

/* Patches what is loaded, once. That is safe only while the process has one thread, so call this
 * before starting the second: a library's constructor may do that before the runtime's has run. */
void probe_start(void);
