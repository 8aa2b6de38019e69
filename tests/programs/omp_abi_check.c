/* Compiles only if Stave's declarations agree with the real header. */
#include "../../src/adapters/openmp/ompt.h"

#include <omp-tools.h>
#include <stddef.h>

#define SAME(name, standard_name, value) \
    _Static_assert((int)OMPT_##name == (int)ompt_##standard_name, #name);
OMPT_CONSTANTS(SAME)

_Static_assert(offsetof(struct ompt_frame, enter_frame) == offsetof(ompt_frame_t, enter_frame), "");
_Static_assert(sizeof(struct ompt_tool) == sizeof(ompt_start_tool_result_t), "");
_Static_assert(offsetof(struct ompt_tool, finalize) == offsetof(ompt_start_tool_result_t, finalize),
               "");
_Static_assert(sizeof(uint64_t) == sizeof(ompt_data_t), "");

int main(void)
{
    return 0;
}
