/* Streams through zstd, which is optional. */
#pragma once

#include "base/error.h"

/* Bytes that a step takes or fills, from `used` on. */
struct zstd_bytes {
    void *bytes;
    size_t size, used;
};

enum zstd_step { ZSTD_STEP_FAILED, ZSTD_STEP_GOES_ON, ZSTD_STEP_ENDED_FRAME };

struct ZSTD_DCtx_s;

/* Null without memory, or without the library. */
struct ZSTD_CCtx_s *zstd_packer_new(void);
enum zstd_step zstd_pack(struct ZSTD_CCtx_s *packer, struct zstd_bytes *in, struct zstd_bytes *out,
                         bool is_last);
void zstd_packer_free(struct ZSTD_CCtx_s *packer);

MUST_USE struct error *zstd_unpacker_new(struct ZSTD_DCtx_s **unpacker);
enum zstd_step zstd_unpack(struct ZSTD_DCtx_s *unpacker, struct zstd_bytes *in,
                           struct zstd_bytes *out);
void zstd_unpacker_free(struct ZSTD_DCtx_s *unpacker);
