/* A libFuzzer target for Stave's own runs, or with STAVE_FUZZ_FORMAT=pack for its packs; see
 * scripts/fuzz. A run comes as its file of names and then its nodes' files, one after the other.
 * What loads is reported on, and its events are read and analysed. */
#include "analysis/check.h"
#include "base/scratch.h"
#include "formats/format.h"
#include "model/binary.h"
#include "model/replay/transport.h"
#include "model/trace/cursor.h"
#include "store/format.h"
#include "views/report.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

enum { MOST_FILES = 4, TAR_BLOCK = 512 };

static bool is_pack;
static char *place;
static FILE *nowhere;

/* The linker puts it in binary_open's place: reading programs is libdw's work, and slow. */
struct binary *__wrap_binary_open(const struct store_module *module) // NOLINT(bugprone-reserved-*)
{
    (void)module;
    return NULL;
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count, (void)words;
    setlocale(LC_CTYPE, "C.UTF-8");
    is_pack = !strcmp(getenv("STAVE_FUZZ_FORMAT") ?: "", "pack");
    place = format_string("%s/input", scratch_directory());
    nowhere = fopen("/dev/null", "we");
    return 0;
}

struct piece {
    size_t start, size;
    unsigned kind;
};

struct pieces {
    ARRAY(struct piece) all;
};

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    return *(uint32_t *)memcpy(&word, bytes, sizeof word);
}

/* Most of a run is zeros and nodes, so each kind of record gets the same share of the changes. */
static void find_pieces(struct pieces *pieces, const uint8_t *bytes, size_t size)
{
    enum { FILE_HEADER = 256, CHUNK_HEADER };
    for (size_t start = 0; start + TAR_BLOCK <= size; start += TAR_BLOCK) {
        if (!memcmp(bytes + start, STORE_MAGIC, strlen(STORE_MAGIC)))
            ARRAY_PUSH(pieces->all,
                       (struct piece){start, sizeof(struct store_header), FILE_HEADER});
        if (word_at(bytes + start) != STORE_CHUNK_MAGIC)
            continue;
        ARRAY_PUSH(pieces->all, (struct piece){start, sizeof(struct store_chunk), CHUNK_HEADER});
        size_t end = MIN(size, start + word_at(bytes + start + offsetof(struct store_chunk, used)));
        for (size_t at = start + sizeof(struct store_chunk), length; at + 8 <= end; at += length) {
            uint32_t head = word_at(bytes + at);
            if (!(length = MIN(STORE_HEAD_SIZE(head), end - at)))
                break;
            ARRAY_PUSH(pieces->all, (struct piece){at, length, STORE_HEAD_TYPE(head)});
        }
    }
}

static struct piece choose_piece(const struct pieces *pieces, unsigned *seed)
{
    size_t counts[512] = {0}, kinds = 0;
    ARRAY_EACH (piece, pieces->all)
        kinds += !counts[piece->kind]++;
    size_t kind = 0;
    for (size_t skipped = (size_t)rand_r(seed) % MAX(kinds, 1); !counts[kind] || skipped--;)
        kind++;
    const struct piece *piece = pieces->all.items;
    for (size_t skipped = (size_t)rand_r(seed) % counts[kind]; piece->kind != kind || skipped--;)
        piece++;
    return *piece;
}

/* A tar reader looks no further than a wrong sum. */
static void mutate_tar_header(uint8_t *bytes, size_t size, unsigned *seed)
{
    enum { SUM = 148, SUM_SIZE = 8, MARK = 257 };
    uint8_t *header = NULL;
    for (size_t at = 0, found = 0; at + TAR_BLOCK <= size; at += TAR_BLOCK)
        if (!memcmp(bytes + at + MARK, "ustar", 5) && (size_t)rand_r(seed) % ++found == 0)
            header = bytes + at;
    if (!header)
        return;
    LLVMFuzzerMutate(header + (size_t)rand_r(seed) % 10 * 16, 16, 16);
    memset(header + SUM, ' ', SUM_SIZE);
    unsigned sum = 0;
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += header[i];
    snprintf((char *)header + SUM, SUM_SIZE, "%06o", sum);
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    enum { WINDOW = 16, USED_PART = 1024 };
    AUTO_FREE struct pieces pieces = {0};
    find_pieces(&pieces, bytes, size);
    if (!pieces.all.count || rand_r(&seed) % 50 == 0)
        return LLVMFuzzerMutate(bytes, size, room);
    if (is_pack && rand_r(&seed) % 4) {
        mutate_tar_header(bytes, size, &seed);
        return size;
    }
    struct piece piece = choose_piece(&pieces, &seed);
    size_t reach = rand_r(&seed) % 2 ? MIN(piece.size, 96) : MIN(piece.size, USED_PART);
    size_t start = (size_t)rand_r(&seed) % reach / 4 * 4, length = MIN(piece.size - start, WINDOW);
    LLVMFuzzerMutate(bytes + piece.start + start, length, length);
    return size;
}

static void put_file(const char *path, const uint8_t *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (write(fd, bytes, size) != (ssize_t)size || close(fd))
        abort();
}

static void put_run(const uint8_t *bytes, size_t size)
{
    mkdir(place, 0700);
    for (size_t file = 0, start = 0, end; file < MOST_FILES && start < size; file++, start = end) {
        for (end = start + STORE_PAGE; end + STORE_PAGE <= size; end += STORE_PAGE)
            if (!memcmp(bytes + end, STORE_MAGIC, strlen(STORE_MAGIC)))
                break;
        end = end + STORE_PAGE <= size ? end : size;
        AUTO_FREE char *path = file ? format_string("%s/%zu" STORE_SUFFIX, place, file)
                                    : format_string("%s/" STORE_NAMES_FILE, place);
        put_file(path, bytes + start, end - start);
    }
}

static void print_reports(const struct analysis *analysis, bool as_json)
{
    struct report report = {analysis, &analysis->profile, &analysis->balance, !as_json};
    if (as_json) {
        report_json(&report, nowhere);
        return;
    }
    struct screen screen = screen_on(nowhere);
    report_summary(&report, &screen, NULL);
    for (enum view view = VIEW_SUMMARY + 1; view < VIEW_COUNT; view++) {
        AUTO_TABLE table = {.row_limit = 2};
        report_table(&report, view, &table);
    }
}

/* Every location from its start, and then from its middle. */
static void read_events(const struct run *run)
{
    for (uint32_t location = 0; run->trace && location < run->locations.count; location++) {
        AUTO_CURSOR whole, part;
        cursor_open(&whole, run, location);
        int64_t last = 0;
        for (const struct event *event; (event = cursor_next(&whole));)
            last = event->time;
        cursor_open_between(&part, run, location, last / 2, last);
        while (cursor_next(&part))
            continue;
    }
}

static struct error *try_input(uint64_t choice)
{
    bool salvage = choice % 4, as_json = choice / 4 % 2, repairs_clocks = choice / 8 % 2;
    AUTO_RUN *run = NULL;
    TRY(run_open(place, &(struct read_options){true, salvage, .for_analysis = !repairs_clocks},
                 &run));
    if (is_pack)
        return NULL;
    check_run(run);
    read_events(run);
    AUTO_ANALYSIS analysis;
    analysis_at_a_glance(&analysis, run, NULL, !as_json);
    print_reports(&analysis, as_json);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    remove_tree(place);
    if (is_pack)
        put_file(place, bytes, size);
    else
        put_run(bytes, size);
    uint64_t choice = 0;
    for (size_t at = 0; at + sizeof(uint32_t) <= size; at += sizeof(uint32_t))
        choice += word_at(bytes + at);
    error_free(try_input(choice * HASH_MULTIPLIER >> 32));
    return 0;
}
