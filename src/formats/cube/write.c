/* The archive and its matrices, in the subset of the format that every reader accepts. */
#include "formats/cube/layout.h"

#include "base/progress.h"
#include "formats/totals/export.h"
#include "formats/totals/import.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define MOST_CELLS 0x1p34 /* in a matrix; 128 GiB */

/* The model goes location by location and the file path by path, so cells wait in lists. */
struct cell {
    double value;
    uint32_t column, earlier; /* in the same row: its index, plus 1 */
};

struct matrix {
    const struct planned_metric *metric;
    ARRAY(struct cell) cells;
    uint32_t *latest; /* by row: the index of a cell, plus 1 */
};

static void add_cell(struct matrix *matrix, uint32_t row, uint32_t column, double value)
{
    bool is_extreme = matrix->metric->type >= TYPE_MIN;
    if (is_extreme ? isnan(value) : value == 0)
        return;
    ARRAY_PUSH(matrix->cells, (struct cell){value, column, matrix->latest[row]});
    matrix->latest[row] = (uint32_t)matrix->cells.count;
}

static void collect_time(const struct layout *layout, struct matrix *matrix)
{
    const struct run *run = layout->run;
    AUTO_FREE uint32_t *rows = tree_inclusive_rows(layout->nodes.items, layout->nodes.count);
    AUTO_BRANCHES branches = {0};
    for (size_t i = 0; i < run->locations.count; i++) {
        branches_load(&branches, run, &run->locations.items[i]);
        ARRAY_EACH (branch, branches.list)
            if (layout->node_of[branch->path] != NO_NODE)
                add_cell(matrix, rows[layout->node_of[branch->path]], layout->column_of[i],
                         branch->inclusive_s);
    }
}

static void collect_location(const struct layout *layout, size_t index, struct matrix *matrix)
{
    const struct location *location = &layout->run->locations.items[index];
    enum content content = matrix->metric->content;
    uint32_t column = layout->column_of[index];
    if (content >= CONTENT_SUM) {
        ARRAY_EACH (value, location->values) {
            double members[] = {value->sum, (double)value->count, value->min, value->max};
            if (value->metric == matrix->metric->metric)
                add_cell(matrix, layout->node_of[value->path], column,
                         members[content - CONTENT_SUM]);
        }
        return;
    }
    if (content == CONTENT_VISITS && layout->paths.items[0] == ROOT_PATH && !location->thread)
        add_cell(matrix, 0, column, 1);
    ARRAY_EACH (row, location->rows) {
        double members[] = {(double)row->visits, 0, row->shortest_s, row->longest_s,
                            row->off_cpu_s};
        if (layout->node_of[row->path] != NO_NODE &&
            (row->path != ROOT_PATH || content == CONTENT_OFF_CPU))
            add_cell(matrix, layout->node_of[row->path], column, members[content]);
    }
}

/* As in Score-P's files, a minimum or maximum of nothing is 0. */
static void fill_row(const struct matrix *matrix, uint32_t row, double *values, size_t count)
{
    enum value_type type = matrix->metric->type;
    for (size_t i = 0; i < count; i++)
        values[i] = type >= TYPE_MIN ? NAN : 0;
    for (uint32_t at = matrix->cells.count ? matrix->latest[row] : 0; at;
         at = matrix->cells.items[at - 1].earlier) {
        const struct cell *cell = &matrix->cells.items[at - 1];
        double *value = &values[cell->column];
        *value = type == TYPE_MIN   ? fmin(*value, cell->value)
                 : type == TYPE_MAX ? fmax(*value, cell->value)
                                    : *value + cell->value;
    }
    for (size_t i = 0; i < count && type != TYPE_DOUBLE; i++) {
        double value = isnan(values[i]) ? 0 : values[i];
        uint64_t bits = value < 0 ? -count_from(-value) : count_from(value);
        memcpy(&values[i], type >= TYPE_MIN ? (void *)&value : &bits, sizeof bits);
    }
}

static struct error *failure_of(struct archive *archive)
{
    return error_new("%s", archive_errno(archive) > 0 ? strerror(archive_errno(archive))
                                                      : archive_error_string(archive));
}

static struct error *start_member(const struct layout *layout, struct archive *archive,
                                  const char *name, uint64_t size)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, MAX(layout->run->start_unix_s, 0), 0);
    int status = archive_write_header(archive, entry);
    archive_entry_free(entry);
    return status == ARCHIVE_OK ? NULL : failure_of(archive);
}

static struct error *put(struct archive *archive, const void *bytes, size_t size)
{
    return archive_write_data(archive, bytes, size) == (la_ssize_t)size ? NULL
                                                                        : failure_of(archive);
}

/* Both members are 2 mod 4 bytes long, so they never fill their last block, which CubeLib would
 * misread. */
static struct error *put_matrix(const struct layout *layout, const struct matrix *matrix,
                                struct archive *archive)
{
    bool every_row = matrix->metric->content <= CONTENT_LONGEST || matrix->metric->type >= TYPE_MIN;
    AUTO_ARRAY(uint32_t) rows = {0};
    for (uint32_t row = 0; row < layout->nodes.count; row++)
        if (every_row || matrix->latest[row])
            ARRAY_PUSH(rows, row);
    if (!rows.count)
        return NULL;
    size_t columns = layout->run->locations.count, row_size = columns * sizeof(double);
    ptrdiff_t id = matrix->metric - layout->metrics.items;
    AUTO_FREE char *data = format_string("%td.data", id), *index = format_string("%td.index", id);
    AUTO_FREE double *values = allocate(columns, sizeof *values);
    TRY(start_member(layout, archive, data, strlen(DATA_MAGIC) + rows.count * row_size));
    TRY(put(archive, DATA_MAGIC, strlen(DATA_MAGIC)));
    ARRAY_EACH (row, rows) {
        fill_row(matrix, *row, values, columns);
        TRY(put(archive, values, row_size));
        progress_add(1);
    }
    progress_add(layout->nodes.count - rows.count);
    struct __attribute__((packed)) {
        char magic[sizeof INDEX_MAGIC - 1];
        uint32_t byte_order;
        uint16_t version;
        uint8_t format;
        uint32_t count;
    } head = {INDEX_MAGIC, 1, 0, INDEX_SPARSE, (uint32_t)rows.count};
    TRY(start_member(layout, archive, index, sizeof head + rows.count * sizeof *rows.items));
    TRY(put(archive, &head, sizeof head));
    return put(archive, rows.items, rows.count * sizeof *rows.items);
}

static struct error *put_metric(const struct layout *layout, const struct planned_metric *metric,
                                struct archive *archive)
{
    AUTO_FREE uint32_t *latest = allocate(layout->nodes.count, sizeof *latest);
    struct matrix matrix = {metric, .latest = latest};
    if (metric->content == CONTENT_TIME)
        collect_time(layout, &matrix);
    else
        for (size_t i = 0; i < layout->run->locations.count; i++)
            collect_location(layout, i, &matrix);
    struct error *error = put_matrix(layout, &matrix, archive);
    free(matrix.cells.items);
    return error;
}

static struct error *put_anchor(const struct layout *layout, struct archive *archive)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out)
        anchor_write(layout, out);
    if (!out || ferror(out) | fclose(out))
        return error_new("%s", strerror(ENOMEM));
    TRY(start_member(layout, archive, ANCHOR_MEMBER, size));
    return put(archive, text, size);
}

static struct error *put_archive(const struct layout *layout, int fd, struct archive *archive)
{
    /* That is plain ustar, but for the size of a member from 8 GiB. */
    if (archive_write_set_format_pax_restricted(archive) || archive_write_open_fd(archive, fd))
        return failure_of(archive);
    size_t stored = 0;
    ARRAY_EACH (metric, layout->metrics)
        stored += metric->has_data;
    progress_start("Writing the profile", stored * layout->nodes.count);
    ARRAY_EACH (metric, layout->metrics)
        if (metric->has_data)
            TRY(put_metric(layout, metric, archive));
    TRY(put_anchor(layout, archive));
    return archive_write_close(archive) ? failure_of(archive) : NULL;
}

struct error *cube_write(const struct run *run, const char *path)
{
    if (!run->locations.count)
        return error_new("the run has no measured process");
    CLEANUP(layout_free) struct layout layout;
    layout_build(&layout, run);
    if ((double)layout.nodes.count * (double)run->locations.count > MOST_CELLS)
        return error_new("Cube keeps a number for each of %zu call paths on each of %zu locations, "
                         "which is over 128 GiB for one metric; choose ranks with --rank",
                         layout.nodes.count, run->locations.count);
    /* A network file system reports a failure only on closing, which libarchive would not notice.
     */
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_new("%s", strerror(errno));
    struct archive *archive = archive_write_new();
    struct error *error = put_archive(&layout, fd, archive);
    archive_write_free(archive);
    if (close(fd) && !error)
        error = error_new("%s", strerror(errno));
    return error;
}
