// Partial sums that are kept in a type narrower than the accumulator.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "check/diagnose/hypothesis.h"
#include "ref/contraction.h"

struct narrow_sum {
    const struct contraction *contraction;
    double (*round)(double x, double alpha, double beta);
    int64_t block;      // of the depth, after which a partial sum is rounded
    bool ends_each_tap; // a block lies within one tap, and does not span them all
    bool is_running;    // the sum so far is rounded, and not each block's own
    bool rounds_block;  // before it is added to the running sum, as without a fused multiply-add
    bool keeps_last;    // the last block is added in full precision
};

// The least and the greatest that the sum can be. A value near the middle between two narrow ones
// may be rounded either way, and rounding is monotonic.
struct bounds {
    double low, high;
};

static void add_block(const struct narrow_sum *fault, double sum, double magnitudes, bool is_last,
                      struct bounds *bounds) {
    const struct bounds start = fault->is_running ? *bounds : (struct bounds){0};
    const double size = magnitudes + greater(-start.low, start.high);
    // Few bits add exactly, and often to a tie, which any slack would turn into both neighbours.
    const bool is_exact = size * 0x1p-20 < lesser(tensor_grid_of_value(sum).quantum,
                                                  tensor_grid_of_value(start.low).quantum);
    const double slack = is_exact ? 0 : 4 * ROUNDOFF * size;
    struct bounds end = {start.low + sum - slack, start.high + sum + slack};
    if (!(is_last && fault->keeps_last))
        end = (struct bounds){fault->round(end.low, 0, 0), fault->round(end.high, 0, 0)};
    bounds->low += end.low - start.low;
    bounds->high += end.high - start.high;
}

static void element(const void *core, int64_t index, double *value, double *error) {
    const struct narrow_sum *fault = core;
    const struct contraction *contraction = fault->contraction;
    const struct contraction_place place = contraction_locate(contraction, index);
    const int64_t taps = contraction_taps(contraction);
    const int64_t span = fault->ends_each_tap ? 1 : taps;
    struct bounds bounds = {0};
    for (int64_t first_tap = 0; first_tap < taps; first_tap += span) {
        for (int64_t start = 0; start < contraction->depth; start += fault->block) {
            const int64_t end = number_min(start + fault->block, contraction->depth);
            double sum = 0;
            double squares = 0;
            for (int64_t i = 0; i < (end - start) * span; i++) {
                const double term =
                    contraction_term(contraction, &place, start + i / span, first_tap + i % span);
                sum += term;
                squares += term * term;
            }
            sum = fault->rounds_block ? fault->round(sum, 0, 0) : sum;
            add_block(fault, sum, sqrt(squares) + fabs(sum),
                      end == contraction->depth && first_tap + span == taps, &bounds);
        }
    }
    *value = (bounds.low + bounds.high) / 2;
    *error = (bounds.high - bounds.low) / 2 + (fault->is_running ? 0 : 4 * ROUNDOFF * fabs(*value));
}

static double s16_wrapped(double x, UNUSED double alpha, UNUSED double beta) {
    return nearbyint(x) - 65536 * floor((nearbyint(x) + 32768) / 65536);
}

static double s16_saturated(double x, UNUSED double alpha, UNUSED double beta) {
    return clamp(nearbyint(x), INT16_MIN, INT16_MAX);
}

static void try_block(struct diagnosis *diagnosis, const struct reference *guess,
                      struct narrow_sum *fault, const char *rounding) {
    const bool has_taps = contraction_taps(fault->contraction) > 1;
    char when[64] = "after each term";
    if (fault->block > 1)
        text_format(when, sizeof when, "after each %" PRId64 " channels or columns", fault->block);
    for (int variant = 0; variant < (fault->block == 1 ? 16 : 8) && !diagnosis->name; variant++) {
        if ((variant & 4 && !has_taps) || (variant & 8 && variant & 3))
            continue;
        fault->rounds_block = variant & 8;
        fault->is_running = !(variant & 1);
        fault->keeps_last = variant & 2;
        fault->ends_each_tap = variant & 4;
        diagnosis_try(
            diagnosis, guess, "narrow-accumulator",
            "Partial sums are %s %s; keep them in f32, or in s32 for integers, to the end.",
            rounding, when);
    }
}

static void try_rounding(struct diagnosis *diagnosis, const struct reference *guess,
                         struct narrow_sum *fault, const struct narrow_float *narrow) {
    const int64_t depth = fault->contraction->depth;
    fault->round = narrow->round;
    for (int64_t parts = 1; parts <= 8; parts++) {
        fault->block = number_divide_up(depth, parts);
        try_block(diagnosis, guess, fault, narrow->name);
    }
    for (int64_t block = 1; block < depth; block *= 2) {
        fault->block = block;
        try_block(diagnosis, guess, fault, narrow->name);
    }
}

void hypotheses_on_accumulator(struct diagnosis *diagnosis) {
    static const struct narrow_float integers[] = {{"wrapped to 16 bits", s16_wrapped},
                                                   {"saturated to 16 bits", s16_saturated}};
    enum { MOST_TERMS = 1 << 17, FEWEST_WRONG = 4 };
    static const struct core_type type = {.element = element};
    if (diagnosis->reference->type != &contraction_type || diagnosis->operands->has_single_terms ||
        diagnosis->reference->terms < 2 || diagnosis->reference->terms > MOST_TERMS ||
        diagnosis->wrong_count < FEWEST_WRONG)
        return;
    struct narrow_sum fault = {diagnosis->reference->core};
    struct reference *guess = memory_new(1, sizeof *guess);
    *guess = *diagnosis->reference;
    guess->type = &type;
    guess->core = &fault;
    diagnosis->has_wide_guesses = true;
    for (int i = 0; i < NARROW_FLOATS; i++)
        try_rounding(diagnosis, guess, &fault, &hypothesis_narrow_floats[i]);
    for (int i = 0;
         dtype_is_integer(factor_dtype(&fault.contraction->left)) && i < COUNT_OF(integers); i++)
        try_rounding(diagnosis, guess, &fault, &integers[i]);
    diagnosis->has_wide_guesses = false;
    free(guess);
}
