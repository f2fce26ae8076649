#include "data/sparse.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"

enum { MOST_DENSITY = 2 };

// Marks the elements of a run whose draws are below `limit`, in steps of 2^-24.
VECTORIZED static void mark_draws(uint64_t key, int64_t start, uint32_t limit,
                                  unsigned char *restrict marks) {
    for (uint32_t i = 0; i < RUN_LENGTH; i++)
        marks[i] = random_bits(key, (uint32_t)start + i) >> 8 < limit;
}

// `wanted` elements are still to be kept, of those from `index` on.
static bool is_kept(const struct tensor *tensor, int64_t count, uint64_t key, int64_t index,
                    int64_t wanted) {
    static const double densities[] = {0, 0.5, 1, 1, 1, 1, 1.5, MOST_DENSITY};
    const int64_t columns = tensor->shape.dims[tensor->shape.rank - 1];
    const uint64_t row_start = (uint64_t)(index - index % columns);
    const double density =
        count >= 8 * columns ? densities[random_below(key, row_start, COUNT_OF(densities))] : 1;
    return wanted >= count - index ||
           random_fraction(key, index) * (double)(count - index) < density * (double)wanted;
}

// Most draws are too great for the densest row, and a vector loop rules those out.
void sparse_thin_out(struct tensor *tensor, struct encoding encoding, uint64_t key) {
    const int64_t count = shape_count(&tensor->shape);
    const size_t size = (size_t)dtype_size(tensor->dtype);
    char *bytes = tensor->data;
    int64_t wanted = encoding_entries(encoding, count);
    int64_t unvisited = 0; // the first element after the last one that was kept
    for (int64_t start = 0; start < count; start += RUN_LENGTH) {
        const int64_t length = number_min(RUN_LENGTH, count - start);
        const double chance = MOST_DENSITY * (double)wanted / (double)(count - start - length + 1);
        unsigned char marks[RUN_LENGTH];
        mark_draws(key, start, (uint32_t)(lesser(chance, 1) * 0x1p24) + 2, marks);
        for (const unsigned char *mark = marks;
             (mark = memchr(mark, 1, (size_t)(marks + length - mark))); mark++) {
            const int64_t i = start + (mark - marks);
            if (!is_kept(tensor, count, key, i, wanted))
                continue;
            memset(bytes + (size_t)unvisited * size, 0, (size_t)(i - unvisited) * size);
            unvisited = i + 1;
            wanted--;
        }
    }
    memset(bytes + (size_t)unvisited * size, 0, (size_t)(count - unvisited) * size);
}

// Stores the first `zeros` zeros too. False unless that makes exactly `entries`.
static bool fill_part(const struct tensor *dense, bool is_csr, int which, int64_t entries,
                      int64_t zeros, struct tensor *part) {
    const int64_t rows = dense->shape.dims[0];
    const int64_t columns = shape_count_between(&dense->shape, 1, dense->shape.rank);
    const bool is_pointers = is_csr && which == 2;
    int32_t *numbers = part->data;
    int64_t stored = 0;
    int64_t at = zeros > 0 ? 0 : tensor_skip_zeros(dense, 0);
    for (int64_t row = 0; row < rows; row++) {
        if (is_pointers)
            numbers[row] = (int32_t)stored;
        while (at < (row + 1) * columns) {
            if (stored == entries)
                return false;
            const double value = tensor_get(dense, at);
            zeros -= value == 0;
            if (which == 0)
                tensor_set(part, stored, value);
            else if (!is_pointers)
                numbers[stored] = (int32_t)(!is_csr && which == 1 ? row : at - row * columns);
            stored++;
            at = zeros > 0 ? at + 1 : tensor_skip_zeros(dense, at + 1);
        }
    }
    if (is_pointers)
        numbers[rows] = (int32_t)stored;
    return stored == entries;
}

bool sparse_encode(const struct argument *whole, const struct tensor *dense, int which,
                   struct tensor *part, struct error *error) {
    const int64_t count = shape_count(&dense->shape);
    const int64_t entries = encoding_entries(whole->encoding, count);
    const bool is_csr = whole->encoding.kind == ENCODING_CSR;
    // Generated data mostly has just enough values, which saves counting them.
    if (part && fill_part(dense, is_csr, which, entries, 0, part))
        return true;
    int64_t values = 0;
    for (int64_t i = tensor_skip_zeros(dense, 0); i < count; i = tensor_skip_zeros(dense, i + 1))
        values++;
    if (values > entries)
        return FAIL(error,
                    "%s.npy has %" PRId64 " values that are not zero, but the sparsity of "
                    "--encoding leaves room for %" PRId64,
                    whole->name, values, entries);
    if (part)
        fill_part(dense, is_csr, which, entries, entries - values, part);
    return true;
}
