// Local response normalisation of 2-D images and its gradient as plain f32 loops, with one bug
// each, or none.
#include <math.h>
#include <stdlib.h>

#include "wrapper.h"

enum variant {
    RIGHT,
    SLIDING,
    THROUGH_LOGARITHM,
    NOT_DIVIDED,
    DIVIDED_BY_ONE_SIDE,
    DIVIDED_BY_THOSE_INSIDE,
    K_IGNORED,
    BETA_IGNORED,
    EVEN_WINDOW_WHOLE,
    LAST_LOST,
    STOPS_AT_BLOCK,
    READS_NEXT_IMAGE,
    SQUARES_IN_BF16,
    NEIGHBOURS_IGNORED,
    BASE_SAVED_IN_BF16,
};

struct lrn {
    enum variant variant;
    bool is_across;
    int64_t size;
    float alpha, beta, k;
    struct values src;
};

// The sum of `terms` over the window of an element, and how many those are.
static float sum_window(const struct lrn *lrn, const float *terms, int64_t index, float *count) {
    const int64_t *dims = lrn->src.dims;
    const int64_t before = (lrn->size - 1) / 2;
    const int64_t after =
        lrn->variant == EVEN_WINDOW_WHOLE ? lrn->size / 2 : before - (lrn->variant == LAST_LOST);
    const int64_t plane = dims[2] * dims[3];
    const int64_t c = index / plane % dims[1];
    const int64_t h = index / dims[3] % dims[2];
    const int64_t w = index % dims[3];
    float sum = 0;
    *count = 0;
    for (int64_t i = -before; i <= after; i++) {
        const bool is_in_tensor = index + i * plane >= 0 && index + i * plane < lrn->src.count;
        if (lrn->is_across && c + i >= 0 &&
            (lrn->variant == READS_NEXT_IMAGE ? is_in_tensor : c + i < dims[1]) &&
            (lrn->variant != STOPS_AT_BLOCK || (c + i) / 8 == c / 8)) {
            sum += terms[index + i * plane];
            ++*count;
        }
        for (int64_t j = -before; !lrn->is_across && j <= after; j++) {
            if (h + i >= 0 && h + i < dims[2] && w + j >= 0 && w + j < dims[3]) {
                sum += terms[index + i * dims[3] + j];
                ++*count;
            }
        }
    }
    return sum;
}

static float weight_of(const struct lrn *lrn, float count) {
    const float side = (float)lrn->size;
    return lrn->alpha / (lrn->variant == NOT_DIVIDED                             ? 1
                         : lrn->variant == DIVIDED_BY_THOSE_INSIDE               ? count
                         : lrn->is_across || lrn->variant == DIVIDED_BY_ONE_SIDE ? side
                                                                                 : side * side);
}

// The sum of the channel before, with the square that enters and without the one that leaves.
static float slide(const struct lrn *lrn, const float *squares, const float *sums, int64_t index) {
    const int64_t plane = lrn->src.dims[2] * lrn->src.dims[3];
    const int64_t c = index / plane % lrn->src.dims[1];
    const int64_t half = (lrn->size - 1) / 2;
    if (c == 0)
        return sum_window(lrn, squares, index, &(float){0});
    return sums[index - plane] + (c + half < lrn->src.dims[1] ? squares[index + half * plane] : 0) -
           (c > half ? squares[index - (half + 1) * plane] : 0);
}

static void find_bases(const struct lrn *lrn, float *squares, float *bases) {
    float *sums = calloc((size_t)lrn->src.count, sizeof *sums);
    for (int64_t i = 0; i < lrn->src.count; i++) {
        const float square = lrn->src.at[i] * lrn->src.at[i];
        squares[i] = lrn->variant == SQUARES_IN_BF16 ? wrapper_to_bf16(square) : square;
    }
    for (int64_t i = 0; i < lrn->src.count; i++) {
        float count = 0;
        sums[i] = lrn->variant == SLIDING ? slide(lrn, squares, sums, i)
                                          : sum_window(lrn, squares, i, &count);
        bases[i] = (lrn->variant == K_IGNORED ? 1 : lrn->k) + weight_of(lrn, count) * sums[i];
        bases[i] = lrn->variant == BASE_SAVED_IN_BF16 ? wrapper_to_bf16(bases[i]) : bases[i];
    }
    free(sums);
}

static float factor_of(const struct lrn *lrn, float base) {
    return lrn->variant == THROUGH_LOGARITHM ? expf(-lrn->beta * logf(base))
                                             : powf(base, -lrn->beta);
}

static void normalize(const struct bug *bug, struct call *call) {
    struct lrn lrn = {(enum variant)bug->variant};
    dnnl_alg_kind_t algorithm = dnnl_lrn_across_channels;
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_alg_kind, 0, &algorithm);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_local_size_s64, 0, &lrn.size);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_alpha_f32, 0, &lrn.alpha);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_beta_f32, 0, &lrn.beta);
    dnnl_primitive_desc_query(call->primitive_desc, dnnl_query_k_f32, 0, &lrn.k);
    lrn.is_across = algorithm == dnnl_lrn_across_channels;
    lrn.beta = lrn.variant == BETA_IGNORED ? 0.75F : lrn.beta;
    lrn.src = wrapper_read(call, wrapper_memory(call, DNNL_ARG_SRC));
    const struct values incoming = wrapper_read(call, wrapper_memory(call, DNNL_ARG_DIFF_DST));
    for (int axis = 2; axis < 4; axis++)
        lrn.src.dims[axis] += lrn.src.dims[axis] == 0; // a tensor of lower rank
    float *x = lrn.src.at;
    float *terms = calloc((size_t)lrn.src.count, sizeof *terms);
    float *bases = calloc((size_t)lrn.src.count, sizeof *bases);
    find_bases(&lrn, terms, bases);
    for (int64_t i = 0; incoming.at && i < lrn.src.count; i++)
        terms[i] = incoming.at[i] * x[i] * factor_of(&lrn, bases[i]) / bases[i];
    for (int64_t i = 0; i < lrn.src.count; i++) {
        float count = 0;
        const float sum = incoming.at && lrn.variant != NEIGHBOURS_IGNORED
                              ? sum_window(&lrn, terms, i, &count)
                              : 0;
        x[i] = (incoming.at ? incoming.at[i] : x[i]) * factor_of(&lrn, bases[i]) -
               (sum != 0 ? 2 * lrn.beta * weight_of(&lrn, count) * x[i] * sum : 0);
    }
    wrapper_write(call, wrapper_memory(call, incoming.at ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST),
                  &lrn.src);
    free(bases);
    free(terms);
    free(incoming.at);
    free(x);
}

const struct bug lrn_bugs[] = {
    {"lrn-right", normalize, .variant = RIGHT},
    {"lrn-sliding", normalize, .variant = SLIDING},
    {"lrn-through-logarithm", normalize, .variant = THROUGH_LOGARITHM},
    {"lrn-not-divided", normalize, .variant = NOT_DIVIDED},
    {"lrn-divided-by-one-side", normalize, .variant = DIVIDED_BY_ONE_SIDE},
    {"lrn-divided-by-those-inside", normalize, .variant = DIVIDED_BY_THOSE_INSIDE},
    {"lrn-k-ignored", normalize, .variant = K_IGNORED},
    {"lrn-beta-ignored", normalize, .variant = BETA_IGNORED},
    {"lrn-even-window-whole", normalize, .variant = EVEN_WINDOW_WHOLE},
    {"lrn-last-lost", normalize, .variant = LAST_LOST},
    {"lrn-stops-at-block", normalize, .variant = STOPS_AT_BLOCK},
    {"lrn-reads-next-image", normalize, .variant = READS_NEXT_IMAGE},
    {"lrn-squares-bf16", normalize, .variant = SQUARES_IN_BF16},
    {"lrn-neighbours-ignored", normalize, .variant = NEIGHBOURS_IGNORED},
    {"lrn-base-saved-bf16", normalize, .variant = BASE_SAVED_IN_BF16},
    {0},
};
