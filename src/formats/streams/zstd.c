#include "formats/streams/zstd.h"

#include <zstd.h>

static enum zstd_step step_of(size_t left)
{
    return ZSTD_isError(left) ? ZSTD_STEP_FAILED : left ? ZSTD_STEP_GOES_ON : ZSTD_STEP_ENDED_FRAME;
}

ZSTD_CCtx *zstd_packer_new(void)
{
    ZSTD_CCtx *packer = ZSTD_createCStream();
    if (packer)
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, true);
    return packer;
}

enum zstd_step zstd_pack(ZSTD_CCtx *packer, struct zstd_bytes *in, struct zstd_bytes *out,
                         bool is_last)
{
    ZSTD_inBuffer from = {in->bytes, in->size, in->used};
    ZSTD_outBuffer to = {out->bytes, out->size, out->used};
    size_t left = ZSTD_compressStream2(packer, &to, &from, is_last ? ZSTD_e_end : ZSTD_e_continue);
    in->used = from.pos;
    out->used = to.pos;
    return step_of(left);
}

void zstd_packer_free(ZSTD_CCtx *packer)
{
    ZSTD_freeCStream(packer);
}

struct error *zstd_unpacker_new(ZSTD_DCtx **unpacker)
{
    *unpacker = ZSTD_createDStream();
    return *unpacker ? NULL : error_new("out of memory");
}

enum zstd_step zstd_unpack(ZSTD_DCtx *unpacker, struct zstd_bytes *in, struct zstd_bytes *out)
{
    ZSTD_inBuffer from = {in->bytes, in->size, in->used};
    ZSTD_outBuffer to = {out->bytes, out->size, out->used};
    size_t left = ZSTD_decompressStream(unpacker, &to, &from);
    in->used = from.pos;
    out->used = to.pos;
    return step_of(left);
}

void zstd_unpacker_free(ZSTD_DCtx *unpacker)
{
    ZSTD_freeDStream(unpacker);
}
