/* What both halves of Stave need to know about the processor. Each of the two headers has:
 *
 *   CPU_NAME, CPU_ELF_MACHINE and the relocations that hold a symbol's address
 *   CPU_ADDRESS_BITS      of a program's addresses
 *   CPU_LARGEST_PAGE      that a kernel may have, and cpu_page_size(), that this one has
 *   CPU_PERF_PC           perf_event's number for the program counter
 *   cpu_system_call()     returns -errno on failure
 *   cpu_counter()         the ticks of STORE_CLOCK_COUNTER, and cpu_counter_is_steady()
 *   cpu_read_event()      a performance counter, if CPU_READS_EVENTS
 *   cpu_signature()       equal for processors whose native events are
 *   cpu_is_virtual()      false if it is not known
 *   CPU_ORDER_STORES()    other cores see earlier stores before later ones
 *   CPU_ORDER_LOADS()     earlier loads are done before later ones */
#pragma once

#if defined(__x86_64__)
#include "base/cpu_x86_64.h"
#elif defined(__aarch64__)
#include "base/cpu_aarch64.h"
#endif
