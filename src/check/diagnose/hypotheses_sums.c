// Mistakes inside a contraction's sum.
#include <stdlib.h>

#include "base/memory.h"
#include "check/diagnose/hypothesis.h"
#include "ref/contraction.h"

struct faulty_sum {
    const struct contraction *contraction;
    bool src_is_left;
    bool counts_padding;  // a padded tap is a stored 0, and the zero point is subtracted from it
    bool saturates;       // pairs of products, in 16 bits
    double shift;         // that makes the source unsigned first
    bool pairs_span_taps; // the terms are paired as one list, not within each tap
    bool pads_with_zero_point; // padding goes through the multiplier as the source's zero point
    int64_t lost_depth;        // the last so many are left out
};

// A pair of stored products. Zero points and the shift are corrected apart from them, exactly.
struct pair {
    double sum;
    int count;
};

// What saturation takes from a pair.
static double close_pair(struct pair *pair) {
    const double loss = clamp(pair->sum, INT16_MIN, INT16_MAX) - pair->sum;
    *pair = (struct pair){0};
    return loss;
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct faulty_sum *fault = core;
    const struct contraction *contraction = fault->contraction;
    const struct factor *left = &contraction->left;
    const struct factor *right = &contraction->right;
    const struct contraction_place place = contraction_locate(contraction, index);
    contraction_type.element(contraction, index, value, error);

    struct pair pair = {0};
    for (int64_t tap = 0; tap < contraction_taps(contraction); tap++) {
        const int64_t slid = contraction_slide_offset(contraction, place.position, tap);
        for (int64_t depth = 0; depth < contraction->depth; depth++) {
            const double a = factor_get(left, place.left + depth * left->depth_stride + tap);
            const double padding = fault->pads_with_zero_point ? right->zero_point : 0;
            const double b =
                slid < 0 ? padding
                         : factor_get(right, place.right + depth * right->depth_stride + slid);
            if (slid < 0 && fault->counts_padding)
                *value -= (a - left->zero_point) * right->zero_point;
            if (slid >= 0 && depth >= contraction->depth - fault->lost_depth)
                *value -= (a - left->zero_point) * (b - right->zero_point);
            pair.sum += fault->src_is_left ? (a + fault->shift) * b : a * (b + fault->shift);
            if (++pair.count == 2 && fault->saturates)
                *value += close_pair(&pair);
        }
        if (!fault->pairs_span_taps)
            pair = (struct pair){0};
    }
}

static const struct core_type faulty_type = {.element = element};

static void try_saturation(struct diagnosis *diagnosis, struct reference *guess,
                           struct faulty_sum *fault) {
    const struct contraction *contraction = fault->contraction;
    const enum dtype src =
        (fault->src_is_left ? contraction->left : contraction->right).values.dtype;
    if (!dtype_is_int8(factor_dtype(&contraction->left)) ||
        !dtype_is_int8(factor_dtype(&contraction->right)))
        return;
    fault->saturates = true;
    fault->shift = src == DTYPE_S8 ? 128 : 0;
    for (int variant = 0; variant < (contraction_taps(contraction) > 1 ? 4 : 1); variant++) {
        fault->pairs_span_taps = variant & 1;
        fault->pads_with_zero_point = variant & 2;
        diagnosis_try(diagnosis, guess, "s16-saturation",
                      "The kernel adds pairs of u8 x s8 products in 16 bits, which saturate; %s.",
                      diagnosis->operands->problem->declared.is_of_plugin
                          ? "widen the products first"
                          : "this is a documented limit of oneDNN without VNNI, so use 7-bit "
                            "weights, from -64 to 63");
    }
}

void hypotheses_on_sums(struct diagnosis *diagnosis) {
    if (diagnosis->reference->type != &contraction_type)
        return;
    const struct contraction *contraction = diagnosis->reference->core;
    const struct tensor *wei = operands_get(diagnosis->operands, PORT_WEI, 0);
    const struct faulty_sum sound = {contraction,
                                     wei && contraction->right.values.data == wei->data};
    struct faulty_sum fault = sound;
    struct reference *guess = memory_new(1, sizeof *guess);
    *guess = *diagnosis->reference;
    guess->type = &faulty_type;
    guess->core = &fault;
    try_saturation(diagnosis, guess, &fault);

    fault = sound;
    fault.counts_padding = true;
    if (contraction->right.zero_point != 0)
        diagnosis_try(
            diagnosis, guess, "zero-point-on-padding",
            "The source's zero point is subtracted on padding too; a padded tap must add nothing.");
    fault = sound;
    const int64_t tails[] = {1, contraction->depth % 4, contraction->depth % 8,
                             contraction->depth % 16};
    for (int i = 0; i < COUNT_OF(tails); i++) {
        fault.lost_depth = tails[i];
        if (tails[i] > 0 && tails[i] < contraction->depth)
            diagnosis_try(
                diagnosis, guess, "lost-tail",
                "The last %d of the %lld channels or columns that are summed over are left "
                "out; handle "
                "the remainder of the reduction.",
                (int)tails[i], (long long)contraction->depth);
    }
    free(guess);
}
