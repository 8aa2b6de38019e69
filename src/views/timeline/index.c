#include "views/timeline/index.h"

#include "analysis/diagnosis.h"
#include "base/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

static uint64_t hash_file_status(uint64_t hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    hash = hash_bytes(hash, &status.st_size, sizeof status.st_size);
    return hash_bytes(hash, &status.st_mtim, sizeof status.st_mtim);
}

/* Another build of Stave may lay the file out differently, or analyse better. */
static uint64_t fingerprint_of(const struct run *run, const char *name)
{
    uint64_t hash = hash_text(hash_file_status(HASH_SEED, "/proc/self/exe"), name);
    hash = run->format ? hash_file_status(hash, run->directory) : hash;
    hash = hash_bytes(hash, &run->start_unix_s, sizeof run->start_unix_s);
    hash = hash_bytes(hash, run->paths.items, run->paths.count * sizeof *run->paths.items);
    ARRAY_EACH (region, run->regions)
        hash = hash_text(hash, region->name);
    ARRAY_EACH (location, run->locations) {
        const struct coverage *coverage = &location->coverage;
        int64_t facts[] = {(int64_t)location->events, (int64_t)coverage->bytes, coverage->from,
                           coverage->until, (int64_t)location->samples};
        hash = hash_bytes(hash, facts, sizeof facts);
    }
    return hash;
}

static bool load(struct index *index)
{
    struct scratch *file = &index->file.scratch;
    struct index_header header;
    file->size = (uint64_t)MAX(lseek(file->fd, 0, SEEK_END), 0);
    scratch_read(file, 0, &header, sizeof header);
    size_t size = index->locations * sizeof *index->tracks;
    if (header.fingerprint != index->header.fingerprint || header.tracks + size != file->size ||
        header.page.size > file->size || header.steps < 0 || header.steps > INT64_C(1) << 48)
        return false;
    scratch_read(file, header.tracks, index->tracks, size);
    index->is_whole = !file->error;
    index->header = index->is_whole ? header : index->header;
    return index->is_whole;
}

/* It holds a page that the browser will run, so another user's is not taken. */
static bool find_kept(struct index *index, const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return false;
    index->file.scratch = (struct scratch){fd};
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        !load(index))
        scratch_close(&index->file.scratch);
    return index->is_whole;
}

static bool start_kept(struct index *index, const char *path)
{
    AUTO_FREE char *directory = format_string("%.*s", (int)(strrchr(path, '/') - path), path);
    AUTO_FREE char *parent = format_string("%s", directory);
    *(strrchr(parent, '/') ?: parent) = '\0';
    mkdir(parent, 0700);
    mkdir(directory, 0700);
    error_free(draft_create(&index->draft, directory, DRAFT_PRIVATE));
    int fd = index->draft.path ? open(index->draft.path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0) {
        draft_discard(&index->draft);
        return false;
    }
    index->file.scratch = (struct scratch){fd};
    index->kept_as = format_string("%s", path);
    return true;
}

static char *place_in_cache(const struct run *run, const char *name)
{
    AUTO_FREE char *whole = realpath(run->directory, NULL);
    if (!whole)
        return NULL;
    AUTO_FREE char *file =
        format_string("%016" PRIx64 "-%s.index", hash_text(HASH_SEED, whole), name);
    return cache_path(file);
}

static bool open_kept(struct index *index, const struct run *run, const char *name)
{
    AUTO_FREE char *in_run = run->format || run->unpacked.path
                                 ? NULL
                                 : format_string("%s/view-%s.index", run->data_directory, name);
    AUTO_FREE char *in_cache = place_in_cache(run, name);
    return (in_run && find_kept(index, in_run)) || (in_cache && find_kept(index, in_cache)) ||
           (in_run && start_kept(index, in_run)) || (in_cache && start_kept(index, in_cache));
}

struct error *index_open(struct index *index, const struct run *run, const char *name, int64_t from,
                         int64_t until, bool keep)
{
    *index = (struct index){.header.fingerprint = fingerprint_of(run, name),
                            .locations = run->locations.count,
                            .tracks = allocate(run->locations.count + 1, sizeof *index->tracks),
                            .from = from,
                            .until = until};
    while ((until - from) >> index->bin_bits >= CURVE_BINS)
        index->bin_bits++;
    track_file_start(&index->file, run->paths.count + QUANTITY_COUNT + CURVE_COUNT,
                     run->paths.count);
    if (!keep || !open_kept(index, run, name))
        TRY(scratch_open(&index->file.scratch));
    if (!index->is_whole)
        index->file.scratch.size = sizeof index->header;
    return NULL;
}

void index_close(struct index *index)
{
    track_file_close(&index->file);
    draft_discard(&index->draft);
    for (size_t curve = 0; curve < CURVE_COUNT; curve++)
        free(index->bins[curve]);
    free(index->tracks);
    free(index->kept_as);
    *index = (struct index){0};
}

void index_add_to_curve(struct index *index, enum curve curve, int64_t from, int64_t until,
                        double amount)
{
    struct bin *bins = index_bins(index, curve);
    from = MIN(MAX(from, index->from), index->until) - index->from;
    until = MIN(MAX(until, index->from), index->until) - index->from;
    int64_t first = from >> index->bin_bits, last = until >> index->bin_bits;
    if (LIKELY(first >= last)) {
        bins[first].amount += amount;
        return;
    }
    double rate = amount / (double)(until - from), whole = ldexp(rate, index->bin_bits);
    bins[first].amount += rate * (double)(((first + 1) << index->bin_bits) - from);
    bins[first + 1].rise += whole;
    bins[last].rise -= whole;
    bins[last].amount += rate * (double)(until - (last << index->bin_bits));
}

struct error *index_finish(struct index *index)
{
    AUTO_FREE double *amounts = allocate(CURVE_BINS, sizeof *amounts);
    for (size_t curve = 0; curve < CURVE_COUNT; curve++) {
        if (!index->bins[curve])
            continue;
        double risen = 0;
        for (size_t i = 0; i < CURVE_BINS; i++) {
            risen += index->bins[curve][i].rise;
            amounts[i] = risen + index->bins[curve][i].amount;
        }
        index->header.curves[curve] =
            track_file_append(&index->file, amounts, CURVE_BINS * sizeof *amounts);
        free(index->bins[curve]);
        index->bins[curve] = NULL;
    }
    index->header.tracks =
        track_file_append(&index->file, index->tracks, index->locations * sizeof *index->tracks);
    track_file_flush(&index->file);
    struct scratch *file = &index->file.scratch;
    scratch_write(file, 0, &index->header, sizeof index->header);
    return file->error && index->kept_as
               ? error_new("cannot write %s: %s; with --no-keep the index goes to TMPDIR",
                           index->kept_as, strerror(file->error))
               : scratch_check(file);
}

struct error *index_adopt(struct index *index)
{
    if (!load(index))
        return error_new("the time line's index cannot be read back");
    if (index->kept_as)
        rename(index->draft.path, index->kept_as);
    draft_discard(&index->draft);
    return NULL;
}

void index_read_curve(struct index *index, enum curve curve, int64_t from, int64_t until,
                      double *columns, size_t count)
{
    if (!index->is_whole || !index->header.curves[curve])
        return;
    AUTO_FREE double *amounts = allocate(CURVE_BINS, sizeof *amounts);
    scratch_read(&index->file.scratch, index->header.curves[curve], amounts,
                 CURVE_BINS * sizeof *amounts);
    double start = ldexp((double)(from - index->from), -index->bin_bits),
           width = ldexp((double)(until - from), -index->bin_bits) / (double)count,
           end = ldexp((double)(index->until - index->from), -index->bin_bits);
    for (size_t column = 0; column < count; column++) {
        double left = fmax(start + width * (double)column, 0),
               right = fmin(start + width * (double)(column + 1), end);
        for (size_t i = (size_t)left; (double)i < right && left < right && i < CURVE_BINS; i++) {
            double bin = (double)i;
            columns[column] +=
                amounts[i] * (fmin(bin + 1, right) - fmax(bin, left)) / fmin(end - bin, 1);
        }
    }
}
