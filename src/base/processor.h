/* The processor that this process runs on. */
#pragma once

/* The caller frees the result. */
char *processor_name(void);

/* The widest vector instructions that may be used: SSE2, AVX, AVX2 or AVX-512. */
const char *processor_vector_unit(void);

/* The width of such a unit; 0 if the name is null or unknown. */
unsigned vector_unit_bits(const char *unit);

/* It shows that a run was made on aarch64. */
#define ARM_VECTOR_UNIT "NEON"
