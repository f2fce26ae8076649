#include "tensor/pack.h"

#include <string.h>

#include "base/number.h"
#include "base/vector.h"
#include "tensor/transpose.h"

// A tensor is moved as a matrix: the axes before a split are its rows, and the rest its columns.
// Tiles keep both the tensor's side and the buffer's side of a transposition in cache.
enum { TILE_ROWS = 256, TILE_COLUMNS = 512, STRIP = 16, CACHE_LINE = 64 };
enum { ROWS_AHEAD = 4, BYTES_AHEAD = 512 }; // how far the tensor and the buffer are prefetched

struct tile {
    int64_t rows, columns;
    int64_t row_length; // of the tensor
    int64_t row_offsets[TILE_ROWS];
    int64_t column_offsets[TILE_COLUMNS];
    char *tensor; // the tile's first element
    char *buffer;
};

// The buffer offsets of `count` consecutive indices over the axes from `first` up to `end`.
static void list_offsets(const struct layout *layout, int64_t first, int64_t end, int64_t start,
                         int64_t count, int64_t *offsets) {
    int64_t position[MAX_RANK];
    int64_t part[MAX_RANK];
    int64_t offset = 0;
    for (int64_t axis = end - 1; axis >= first; axis--) {
        position[axis] = start % layout->shape.dims[axis];
        start /= layout->shape.dims[axis];
        part[axis] = layout_axis_offset(layout, axis, position[axis]);
        offset += part[axis];
    }
    for (int64_t i = 0; i < count; i++) {
        offsets[i] = offset;
        for (int64_t axis = end - 1; axis >= first; axis--) {
            const bool carries = ++position[axis] == layout->shape.dims[axis];
            position[axis] = carries ? 0 : position[axis];
            offset -= part[axis];
            part[axis] = carries ? 0 : layout_axis_offset(layout, axis, position[axis]);
            offset += part[axis];
            if (!carries)
                break;
        }
    }
}

// Splits after the axis along which the buffer runs, so that both sides move whole cache lines.
static int64_t choose_split(const struct layout *layout) {
    const struct shape *shape = &layout->shape;
    for (int64_t axis = 0; axis + 1 < shape->rank; axis++) {
        if (shape->dims[axis] >= 8 && layout_axis_offset(layout, axis, 1) <= 4 &&
            shape_count_between(shape, axis + 1, shape->rank) > 1)
            return axis + 1;
    }
    int64_t split = shape->rank;
    while (split > 0 && shape_count_between(shape, split, shape->rank) < 256)
        split--;
    return split;
}

#define INLINE static inline __attribute__((always_inline))

// Some of a tile's rows and columns.
struct part {
    int64_t row, rows, column, columns;
};

INLINE char *in_tensor(const struct tile *tile, int64_t size, int64_t row, int64_t column) {
    return tile->tensor + (row * tile->row_length + column) * size;
}

// Moves `length` columns at a time, which are adjacent in the buffer too.
INLINE void move_runs(const struct tile *tile, struct part part, int64_t size, int64_t length,
                      bool to_buffer) {
    const int64_t width = length < STRIP ? STRIP : part.columns;
    for (int64_t strip = part.column; strip < part.column + part.columns; strip += width) {
        const int64_t end = number_min(strip + width, part.column + part.columns);
        for (int64_t row = part.row; row < part.row + part.rows; row++) {
            char *ours = in_tensor(tile, size, row, 0);
            char *theirs = tile->buffer + tile->row_offsets[row] * size;
            for (int64_t column = strip; column < end; column += length) {
                char *here = ours + column * size;
                char *there = theirs + tile->column_offsets[column] * size;
                memcpy(to_buffer ? there : here, to_buffer ? here : there, (size_t)(length * size));
            }
        }
    }
}

// Moves a vector's worth of columns of `group` rows, which are adjacent in the buffer. `ours` has
// the rows a cache line apart. On the way from the buffer, the block must be square.
INLINE void move_block(char *ours, char *theirs, const int64_t *offsets, int64_t size,
                       int64_t group, bool to_buffer) {
    vector_of_bytes vectors[VECTOR_BYTES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < group; i++)
        memcpy(&vectors[i], to_buffer ? ours + i * CACHE_LINE : theirs + offsets[i] * size,
               VECTOR_BYTES);
    transpose_rows(size, group, vectors);
#pragma GCC unroll 16
    for (int64_t i = 0; i < VECTOR_BYTES / size; i++)
        memcpy(to_buffer ? theirs + offsets[i] * size : ours + i * CACHE_LINE,
               (char *)vectors + i * group * size, (size_t)(group * size));
}

// Copies a cache line of each row, or less, between the tensor and `lines`.
INLINE void copy_lines(const struct tile *tile, struct part part, int64_t size, char *lines,
                       bool to_lines) {
    char *ours = in_tensor(tile, size, 0, part.column);
    const int64_t row_bytes = tile->row_length * size;
    for (int64_t row = 0; row < part.rows; row++, ours += row_bytes, lines += CACHE_LINE) {
        __builtin_prefetch(ours + 2 * (int64_t)CACHE_LINE);
        if (part.columns * size == CACHE_LINE)
            memcpy(to_lines ? lines : ours, to_lines ? ours : lines, CACHE_LINE);
        else
            memcpy(to_lines ? lines : ours, to_lines ? ours : lines, (size_t)(part.columns * size));
    }
}

// Rows that lie a multiple of 4 KB apart evict one another, so a strip of them goes through a copy.
// Both sides have too many streams for the processor to prefetch.
INLINE void move_strip(const struct tile *tile, struct part part, int64_t size, int64_t group,
                       bool to_buffer) {
    const int64_t lanes = VECTOR_BYTES / size;
    _Alignas(CACHE_LINE) char lines[TILE_ROWS * CACHE_LINE];
    if (to_buffer)
        copy_lines(tile, part, size, lines, true);
    for (int64_t column = 0; column < part.columns; column += lanes) {
        const int64_t next = part.column + column + CACHE_LINE / size;
        int64_t offsets[VECTOR_BYTES];
        memcpy(offsets, tile->column_offsets + part.column + column,
               (size_t)lanes * sizeof *offsets);
        for (int64_t row = 0; row < part.rows; row += group) {
            char *theirs = tile->buffer + tile->row_offsets[row] * size;
            if (row * size % CACHE_LINE == 0 && next + lanes <= tile->columns) {
                for (int64_t i = 0; i < lanes; i++)
                    __builtin_prefetch(theirs + tile->column_offsets[next + i] * size);
            }
            move_block(lines + row * CACHE_LINE + column * size, theirs, offsets, size, group,
                       to_buffer);
        }
    }
    if (!to_buffer)
        copy_lines(tile, part, size, lines, false);
}

INLINE void move_blocks(const struct tile *tile, int64_t size, int64_t group, bool to_buffer) {
    const int64_t lanes = VECTOR_BYTES / size;
    const int64_t rows = tile->rows / group * group;
    const int64_t columns = tile->columns / lanes * lanes;
    for (int64_t strip = 0; strip < columns; strip += CACHE_LINE / size)
        move_strip(tile,
                   (struct part){0, rows, strip, number_min(CACHE_LINE / size, columns - strip)},
                   size, group, to_buffer);
    move_runs(tile, (struct part){0, rows, columns, tile->columns - columns}, size, 1, to_buffer);
    move_runs(tile, (struct part){rows, tile->rows - rows, 0, tile->columns}, size, 1, to_buffer);
}

// Whether the offsets of each whole group of `length` lie `step` apart.
static bool come_in_steps(const int64_t *offsets, int64_t count, int64_t length, int64_t step) {
    for (int64_t start = 0; start + length <= count; start += length) {
        for (int64_t i = 1; i < length; i++) {
            if (offsets[start + i] != offsets[start] + i * step)
                return false;
        }
    }
    return count >= length;
}

static bool come_in_runs(const int64_t *offsets, int64_t count, int64_t length) {
    return come_in_steps(offsets, count, length, 1);
}

// Whether the buffer has `group` rows in turn, column after column, as dot-product instructions
// want their weights.
static bool is_interleaved(const struct tile *tile, int64_t group) {
    return tile->rows % group == 0 && tile->columns % STRIP == 0 &&
           come_in_runs(tile->row_offsets, tile->rows, group) &&
           come_in_steps(tile->column_offsets, tile->columns, STRIP, group);
}

INLINE void interleave_rows(const struct tile *tile, int64_t size, int64_t group) {
    const int64_t row_bytes = tile->row_length * size;
    const int64_t columns = tile->columns;
    for (int64_t row = 0; row < tile->rows; row += group) {
        const char *ours = in_tensor(tile, size, row, 0);
        char *theirs = tile->buffer + tile->row_offsets[row] * size;
        for (int64_t column = 0; column < columns; column += VECTOR_BYTES / size) {
            vector_of_bytes vectors[VECTOR_BYTES];
#pragma GCC unroll 4
            for (int64_t i = 0; i < group; i++) {
                const char *here = ours + i * row_bytes + column * size;
                __builtin_prefetch(here + ROWS_AHEAD * row_bytes);
                memcpy(&vectors[i], here, VECTOR_BYTES);
            }
            transpose_rows(size, group, vectors);
            char *there = theirs + tile->column_offsets[column] * size;
            __builtin_prefetch(there + BYTES_AHEAD, 1);
            memcpy(there, vectors, (size_t)group * VECTOR_BYTES);
        }
    }
}

// Every call has a constant size and direction, so that it becomes plain loads and stores.
INLINE void move_elements(const struct tile *tile, int64_t size, bool to_buffer) {
    const struct part whole = {0, tile->rows, 0, tile->columns};
    const int64_t in_runs = tile->columns / STRIP * STRIP;
    if (tile->columns >= STRIP &&
        come_in_runs(tile->column_offsets, tile->columns, tile->columns)) {
        move_runs(tile, whole, size, tile->columns, to_buffer);
    } else if (come_in_runs(tile->column_offsets, tile->columns, STRIP)) {
        move_runs(tile, (struct part){0, tile->rows, 0, in_runs}, size, STRIP, to_buffer);
        move_runs(tile, (struct part){0, tile->rows, in_runs, tile->columns - in_runs}, size, 1,
                  to_buffer);
    } else if (size <= 2 && to_buffer && is_interleaved(tile, 2)) {
        interleave_rows(tile, size, 2);
    } else if (size <= 2 && to_buffer && is_interleaved(tile, 4)) {
        interleave_rows(tile, size, 4);
    } else if (size <= 4 && come_in_runs(tile->row_offsets, tile->rows, VECTOR_BYTES / size)) {
        move_blocks(tile, size, VECTOR_BYTES / size, to_buffer);
    } else if (size < 4 && to_buffer && come_in_runs(tile->row_offsets, tile->rows, 4 / size)) {
        move_blocks(tile, size, 4 / size, true);
    } else {
        move_runs(tile, whole, size, 1, to_buffer);
    }
}

static void move_nibbles(const struct tile *tile, bool to_buffer) {
    for (int64_t row = 0; row < tile->rows; row++) {
        for (int64_t column = 0; column < tile->columns; column++) {
            const int64_t offset = tile->row_offsets[row] + tile->column_offsets[column];
            const int shift = offset % 2 ? 4 : 0;
            uint8_t *here = (uint8_t *)tile->tensor + row * tile->row_length + column;
            uint8_t *there = (uint8_t *)tile->buffer + offset / 2;
            if (to_buffer)
                *there = (uint8_t)((*there & ~(15 << shift)) | (*here & 15) << shift);
            else
                *here = *there >> shift & 15;
        }
    }
}

static void move_tile(const struct tile *tile, int bits, bool to_buffer) {
    if (bits == 4)
        move_nibbles(tile, to_buffer);
    else if (bits == 8)
        to_buffer ? move_elements(tile, 1, true) : move_elements(tile, 1, false);
    else if (bits == 16)
        to_buffer ? move_elements(tile, 2, true) : move_elements(tile, 2, false);
    else if (bits == 32)
        to_buffer ? move_elements(tile, 4, true) : move_elements(tile, 4, false);
    else
        to_buffer ? move_elements(tile, 8, true) : move_elements(tile, 8, false);
}

// Whether 4-bit elements fill the bytes of the buffer two by two along an axis.
static bool pairs_along(const struct layout *layout, int64_t paired) {
    bool pairs = paired >= 0 && layout->shape.dims[paired] % 2 == 0;
    for (int64_t axis = 0; pairs && axis < layout->shape.rank; axis++) {
        for (int64_t i = 0; pairs && i < layout->shape.dims[axis]; i++) {
            const int64_t offset = layout_axis_offset(layout, axis, i);
            pairs = axis == paired && i % 2 ? offset == layout_axis_offset(layout, axis, i - 1) + 1
                                            : offset % 2 == 0;
        }
    }
    return pairs;
}

VECTORIZED static void join_nibbles(const uint8_t *low, const uint8_t *high, int64_t count,
                                    uint8_t *restrict bytes) {
    if (high == low + 1) {
        for (int64_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)((low[2 * i] & 15) | low[2 * i + 1] << 4);
    } else {
        for (int64_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)((low[i] & 15) | high[i] << 4);
    }
}

// Joins each pair of rows, or else of columns, into bytes, and stores those.
static void store_nibble_pairs(const struct tile *tile, bool pairs_rows) {
    const int64_t row_step = pairs_rows ? 2 : 1;
    const int64_t column_step = pairs_rows ? 1 : 2;
    uint8_t bytes[TILE_ROWS * TILE_COLUMNS / 2];
    struct tile joined;
    joined.rows = tile->rows / row_step;
    joined.columns = joined.row_length = tile->columns / column_step;
    joined.tensor = (char *)bytes;
    joined.buffer = tile->buffer;
    for (int64_t column = 0; column < joined.columns; column++)
        joined.column_offsets[column] = tile->column_offsets[column * column_step] / 2;
    for (int64_t row = 0; row < joined.rows; row++) {
        const uint8_t *low = (const uint8_t *)in_tensor(tile, 1, row * row_step, 0);
        joined.row_offsets[row] = tile->row_offsets[row * row_step] / 2;
        join_nibbles(low, low + (pairs_rows ? tile->row_length : 1), joined.columns,
                     bytes + row * joined.columns);
    }
    move_tile(&joined, 8, true);
}

// How many rows a tile stays within. A vector's worth of rows must not straddle two images, which
// lie apart in the buffer.
static int64_t rows_of_band(const struct layout *layout, int64_t split) {
    const int64_t length = split > 0 ? layout->shape.dims[split - 1] : 1;
    const int64_t lanes = VECTOR_BYTES / dtype_size(layout->dtype);
    return length > lanes && length % lanes && layout_axis_offset(layout, split - 1, 1) == 1
               ? length
               : shape_count_between(&layout->shape, 0, split);
}

static void move_all(void *data, const struct layout *layout, void *buffer, bool to_buffer) {
    const struct shape *shape = &layout->shape;
    if (shape_count(shape) == 0)
        return;
    const int bits = dtype_info(layout->dtype)->bits;
    const int64_t split = choose_split(layout);
    const int64_t rows = shape_count_between(shape, 0, split);
    const int64_t columns = shape_count_between(shape, split, shape->rank);
    const int64_t band = rows_of_band(layout, split);
    const int64_t band_tiles = number_divide_up(band, TILE_ROWS);
    const int64_t row_tiles = rows / band * band_tiles;
    const int64_t tiles = row_tiles * number_divide_up(columns, TILE_COLUMNS);
    const bool stores_nibbles = to_buffer && bits == 4;
    const bool pairs_rows = stores_nibbles && pairs_along(layout, split - 1);
    const bool has_pairs =
        pairs_rows || (stores_nibbles && columns > 1 && pairs_along(layout, shape->rank - 1));
    const bool shares_bytes =
        (stores_nibbles && !has_pairs) || (to_buffer && layout_repeats(layout));

#pragma omp parallel if (rows * columns >= PARALLEL_THRESHOLD && !shares_bytes)
    {
        struct tile tile;
        tile.row_length = columns;
        tile.buffer = buffer;
        int64_t listed_column = -1;
#pragma omp for schedule(static)
        for (int64_t index = 0; index < tiles; index++) {
            const int64_t in_band = index % band_tiles * TILE_ROWS;
            const int64_t row = index % row_tiles / band_tiles * band + in_band;
            const int64_t column = index / row_tiles * TILE_COLUMNS;
            tile.rows = number_min(TILE_ROWS, band - in_band);
            tile.columns = number_min(TILE_COLUMNS, columns - column);
            tile.tensor = (char *)data + (row * columns + column) * dtype_size(layout->dtype);
            list_offsets(layout, 0, split, row, tile.rows, tile.row_offsets);
            if (column != listed_column)
                list_offsets(layout, split, shape->rank, column, tile.columns, tile.column_offsets);
            listed_column = column;
            if (has_pairs)
                store_nibble_pairs(&tile, pairs_rows);
            else
                move_tile(&tile, bits, to_buffer);
        }
    }
}

void pack_tensor(const struct tensor *tensor, const struct layout *layout, void *buffer) {
    move_all(tensor->data, layout, buffer, true);
}

void pack_extract(const void *buffer, const struct layout *layout, struct tensor *tensor) {
    move_all(tensor->data, layout, (void *)buffer, false);
}
