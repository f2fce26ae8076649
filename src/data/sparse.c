#include "data/sparse.h"

#include <inttypes.h>

#include "base/random.h"

void sparse_thin_out(struct tensor *tensor, struct encoding encoding, uint64_t key) {
    static const double densities[] = {0, 0.5, 1, 1, 1, 1, 1.5, 2};
    const int64_t count = shape_count(&tensor->shape);
    const int64_t columns = tensor->shape.dims[tensor->shape.rank - 1];
    const size_t size = (size_t)dtype_size(tensor->dtype);
    char *bytes = tensor->data;
    int64_t wanted = encoding_entries(encoding, count);
    int64_t unvisited = 0; // the first element after the last one that was kept
    for (int64_t start = 0; start < count; start += columns) {
        const double density =
            count >= 8 * columns
                ? densities[random_below(key, (uint64_t)start, COUNT_OF(densities))]
                : 1;
        for (int64_t i = start; i < start + columns; i++) {
            if (wanted < count - i &&
                random_fraction(key, i) * (double)(count - i) >= density * (double)wanted)
                continue;
            memset(bytes + (size_t)unvisited * size, 0, (size_t)(i - unvisited) * size);
            unvisited = i + 1;
            wanted--;
        }
    }
    memset(bytes + (size_t)unvisited * size, 0, (size_t)(count - unvisited) * size);
}

static void fill_part(const struct tensor *dense, bool is_csr, int which, int64_t zeros,
                      struct tensor *part) {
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
}

bool sparse_encode(const struct argument *whole, const struct tensor *dense, int which,
                   struct tensor *part, struct error *error) {
    const int64_t count = shape_count(&dense->shape);
    const int64_t entries = encoding_entries(whole->encoding, count);
    int64_t values = 0;
    for (int64_t i = tensor_skip_zeros(dense, 0); i < count; i = tensor_skip_zeros(dense, i + 1))
        values++;
    if (values > entries)
        return FAIL(error,
                    "%s.npy has %" PRId64 " values that are not zero, but the sparsity of "
                    "--encoding leaves room for %" PRId64,
                    whole->name, values, entries);
    if (part)
        fill_part(dense, whole->encoding.kind == ENCODING_CSR, which, entries - values, part);
    return true;
}
