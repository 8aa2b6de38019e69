#include "formats/streams/zstd.h"
#include "base/libraries.h"

struct ZSTD_CCtx_s *zstd_packer_new(void)
{
    return NULL;
}

enum zstd_step zstd_pack(struct ZSTD_CCtx_s *packer, struct zstd_bytes *in, struct zstd_bytes *out,
                         bool is_last)
{
    (void)packer, (void)in, (void)out, (void)is_last;
    return ZSTD_STEP_FAILED;
}

void zstd_packer_free(struct ZSTD_CCtx_s *packer)
{
    (void)packer;
}

struct error *zstd_unpacker_new(struct ZSTD_DCtx_s **unpacker)
{
    (void)unpacker;
    return library_require(LIBRARY_ZSTD);
}

enum zstd_step zstd_unpack(struct ZSTD_DCtx_s *unpacker, struct zstd_bytes *in,
                           struct zstd_bytes *out)
{
    (void)unpacker, (void)in, (void)out;
    return ZSTD_STEP_FAILED;
}

void zstd_unpacker_free(struct ZSTD_DCtx_s *unpacker)
{
    (void)unpacker;
}
