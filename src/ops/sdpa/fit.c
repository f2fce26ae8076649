#include "ops/sdpa/fit.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/mistakes.h"

enum { MOST_KV_HEADS_TRIED = 64 };

struct fit {
    struct forward *forward;
    const struct tensor *dst;
    int64_t rows;
    double *values, *errors;
};

// How far the kernel's row is from what the attention now gives: the sum of the squared
// differences. `is_right` says whether all are within their bounds and dst's rounding.
static double misfit_of_row(const struct fit *fit, int64_t row, bool *is_right) {
    const int64_t size = fit->forward->attention.geometry.value_size;
    const double rounding = ldexp(1, -dtype_info(fit->dst->dtype)->mantissa_bits);
    double sum = 0;
    *is_right = true;
    forward_row(fit->forward, row, fit->values, fit->errors);
    for (int64_t i = 0; i < size; i++) {
        const double difference = tensor_get(fit->dst, row * size + i) - fit->values[i];
        sum += isfinite(difference) ? difference * difference : 0;
        *is_right &= !(fabs(difference) > fit->errors[i] + rounding * fabs(fit->values[i]));
    }
    return sum;
}

static double misfit_of_last_rows(const struct fit *fit, int64_t end, int64_t count) {
    double sum = 0;
    for (int64_t row = end - count; row < end; row++)
        sum += misfit_of_row(fit, row, &(bool){0});
    return sum;
}

static double misfit(const struct fit *fit) {
    return misfit_of_last_rows(fit, fit->rows, number_min(fit->rows, 3));
}

// A head keeps its own keys and values unless another's fit its last query. Those nearby come
// first.
static void fit_heads(const struct fit *fit, int64_t *heads) {
    struct attention *attention = &fit->forward->attention;
    const struct sdpa_geometry *geometry = &attention->geometry;
    const int64_t count = geometry->batch * geometry->heads;
    const int64_t kv_heads = geometry->batch * geometry->kv_heads;
    for (int64_t head = 0; head < count; head++)
        heads[head] = head / geometry->group;
    attention->key_heads = attention->mistake == SDPA_ANY_VALUE_HEAD ? NULL : heads;
    attention->value_heads = attention->mistake == SDPA_ANY_KEY_HEAD ? NULL : heads;
    for (int64_t head = 0; head < count; head++) {
        bool is_right = false;
        for (int64_t i = 0; !is_right && i < number_min(kv_heads, MOST_KV_HEADS_TRIED); i++) {
            heads[head] =
                (head / geometry->group + kv_heads + (i % 2 ? (i + 1) / 2 : -i / 2)) % kv_heads;
            misfit_of_row(fit, (head + 1) * geometry->queries - 1, &is_right);
        }
        if (!is_right) {
            heads[head] = head / geometry->group;
            return;
        }
    }
}

// Tries the diagonals near both corners, and those that are a block of keys away.
static void fit_diagonal(const struct fit *fit) {
    static const int offsets[] = {1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 63, 64, 127, 128};
    struct sdpa_geometry *geometry = &fit->forward->attention.geometry;
    const int64_t corners[] = {0, geometry->keys - geometry->queries,
                               geometry->queries - geometry->keys};
    const int64_t middle = fit->rows - geometry->queries / 2;
    const int64_t own = geometry->diagonal;
    int64_t best = own;
    double least = (double)INFINITY;
    for (int i = -COUNT_OF(offsets); i <= COUNT_OF(offsets); i++) {
        for (int corner = 0; corner < COUNT_OF(corners); corner++) {
            geometry->diagonal = corners[corner] + (i > 0 ? offsets[i - 1]
                                                    : i   ? -offsets[-i - 1]
                                                          : 0);
            const double distance =
                misfit_of_last_rows(fit, fit->rows, 1) + misfit_of_last_rows(fit, middle, 1);
            best = distance < least ? geometry->diagonal : best;
            least = lesser(distance, least);
        }
    }
    // Nearer ones have mistakes of their own.
    geometry->diagonal = llabs(best - own) > 1 ? best : own;
}

// Steps through the octaves around the right factor, and then narrows the best step down.
static void fit_scale(const struct fit *fit) {
    double *factor = &fit->forward->attention.factor;
    const double own = *factor;
    double best = own;
    double least = misfit(fit);
    for (int step = -16; step <= 12; step++) {
        *factor = own * exp2(step / 2.0);
        const double distance = misfit(fit);
        best = distance < least ? *factor : best;
        least = lesser(distance, least);
    }
    for (int halvings = 2; halvings < 24; halvings++) {
        const double center = best;
        for (int side = -1; side <= 1; side += 2) {
            *factor = center * exp2(ldexp(side, -halvings));
            const double distance = misfit(fit);
            best = distance < least ? *factor : best;
            least = lesser(distance, least);
        }
    }
    // A factor this near could as well stand for some other small error.
    *factor = fabs(best / own - 1) > 0x1p-6 ? best : own;
}

void fit_mistake(struct forward *forward, const struct tensor *dst, int64_t *heads) {
    const struct sdpa_geometry *geometry = &forward->attention.geometry;
    const int mistake = forward->attention.mistake;
    // With only a few results, some form would fit them by chance.
    if (mistake < SDPA_ANY_DIAGONAL || mistake > SDPA_ANY_SCALE || geometry->value_size < 8)
        return;
    double *values = memory_new(2 * (size_t)geometry->value_size, sizeof *values);
    const struct fit fit = {forward, dst, geometry->batch * geometry->heads * geometry->queries,
                            values, values + geometry->value_size};
    if (mistake == SDPA_ANY_SCALE)
        fit_scale(&fit);
    else if (mistake != SDPA_ANY_DIAGONAL)
        fit_heads(&fit, heads);
    else if (geometry->is_causal)
        fit_diagonal(&fit);
    free(values);
}
