/* What the user's --filter and --probe say about probed functions and user regions. */
#pragma once

#include "runtime/definitions.h"

enum rt_verdict { RT_INCLUDED, RT_EXCLUDED, RT_CHOSEN /* by --probe, so never to be retired */ };

bool rt_filter_is_on(void);

/* For the function with a compiler's probes at this address. Signal-safe. The first question about
 * a module loads its plan; later ones take no lock. */
enum rt_verdict rt_filter_function(uintptr_t address);
