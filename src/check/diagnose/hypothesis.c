#include "check/diagnose/hypothesis.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ref/references.h"

// With fewer outputs than this, two different mistakes can fit by chance.
enum { AMPLE_EVIDENCE = 64 };

// A guess with no fast path is checked in full only up to this many terms.
#define MOST_SCALAR_TERMS 0x1p27

// Kernels narrow an f32, so these do too. `bits` counts the leading one.
static double narrowed(double x, int bits, double (*to_whole)(double)) {
    const uint64_t exponent_mask = UINT64_C(0x7FF) << 52;
    const double value = (double)(float)x;
    double leading = 0;
    uint64_t word = 0;
    memcpy(&word, &value, sizeof word);
    word &= exponent_mask;
    if (word == 0 || word == exponent_mask)
        return value;
    memcpy(&leading, &word, sizeof leading);
    const double unit = leading / (1 << (bits - 1));
    return to_whole(value / unit) * unit;
}

static double bf16_nearest(double x, UNUSED double alpha, UNUSED double beta) {
    return narrowed(x, 8, nearbyint);
}

static double bf16_cut(double x, UNUSED double alpha, UNUSED double beta) {
    return narrowed(x, 8, trunc);
}

static double f16_nearest(double x, UNUSED double alpha, UNUSED double beta) {
    return dtype_round_one(DTYPE_F16, (double)(float)x);
}

static double tf32_nearest(double x, UNUSED double alpha, UNUSED double beta) {
    return narrowed(x, 11, nearbyint);
}

static double tf32_away(double x, UNUSED double alpha, UNUSED double beta) {
    return narrowed(x, 11, round);
}

static double tf32_cut(double x, UNUSED double alpha, UNUSED double beta) {
    return narrowed(x, 11, trunc);
}

const struct narrow_float hypothesis_narrow_floats[NARROW_FLOATS] = {
    {"rounded to bf16", bf16_nearest},
    {"cut to bf16", bf16_cut},
    {"rounded to the 11 bits of TF32 or f16", tf32_nearest},
    {"rounded to f16", f16_nearest},
    {"rounded to TF32", tf32_away},
    {"cut to the 11 bits of TF32 or f16", tf32_cut},
};

bool diagnosis_is_open(const struct diagnosis *diagnosis) {
    return !diagnosis->is_ambiguous && (!diagnosis->name || diagnosis->is_wary ||
                                        diagnosis->judgement->tally.total < AMPLE_EVIDENCE);
}

// Whether a guess pins a wrong output down far more closely than it was missed. An integer may be
// either of two neighbours, unless one of them is the right value.
static bool pins_down(const struct diagnosis *diagnosis, int sample,
                      const struct allowed_range *allowed) {
    const int64_t index = diagnosis->samples[sample];
    const double width = allowed->high - allowed->low;
    const double closely = fabs(tensor_get(diagnosis->output, index)) / 16;
    if (allowed->non_finite || allowed->is_nan || !allowed->judged)
        return allowed->non_finite || allowed->is_nan;
    const struct allowed_range right = reference_finish(
        diagnosis->reference, index, diagnosis->values[sample], diagnosis->errors[sample]);
    if (width <= fabs(tensor_get(diagnosis->output, index) - right.value) / 4 && isfinite(width) &&
        isfinite(tensor_get(diagnosis->output, index) - right.value))
        return true;
    if (width <= closely)
        return !diagnosis->has_wide_guesses || !judge_accepts(allowed, right.value);
    return dtype_is_integer(diagnosis->output->dtype) && width <= 1 + closely &&
           !judge_accepts(allowed, right.value);
}

// A guess that only widens the bounds explains nothing, so it must pin most wrong outputs down.
static bool fits_samples(const struct diagnosis *diagnosis, const struct reference *guess) {
    int explained = 0;
    for (int i = 0; i < diagnosis->sample_count; i++) {
        const int64_t index = diagnosis->samples[i];
        const double got = tensor_get(diagnosis->output, index);
        const struct allowed_range allowed =
            guess->core == diagnosis->reference->core
                ? reference_finish(guess, index, diagnosis->values[i], diagnosis->errors[i])
                : reference_expect(guess, index);
        if (!judge_accepts(&allowed, got))
            return false;
        explained += i < diagnosis->wrong_count && pins_down(diagnosis, i, &allowed);
    }
    return 2 * explained > diagnosis->wrong_count;
}

static bool fits_everywhere(const struct diagnosis *diagnosis, const struct reference *guess) {
    if (!guess->type->fast_path &&
        (double)diagnosis->judgement->tally.total * (double)guess->terms > MOST_SCALAR_TERMS)
        return true;
    struct judgement judgement = {0};
    judge_output(guess, diagnosis->output, 0, REFERENCE_FAST, &judgement);
    const bool fits = judgement.tally.errors == 0;
    judge_free(&judgement);
    return fits;
}

void diagnosis_try(struct diagnosis *diagnosis, const struct reference *guess, const char *name,
                   const char *advice_format, ...) {
    if (!diagnosis_is_open(diagnosis) || (diagnosis->name && strcmp(diagnosis->name, name) == 0) ||
        !fits_samples(diagnosis, guess) || !fits_everywhere(diagnosis, guess))
        return;
    diagnosis->is_ambiguous = diagnosis->name != NULL;
    diagnosis->name = name;
    va_list arguments;
    va_start(arguments, advice_format);
    vsnprintf(diagnosis->advice, sizeof diagnosis->advice, advice_format, arguments);
    va_end(arguments);
}

void diagnosis_name(struct diagnosis *diagnosis, const char *name, const char *advice_format, ...) {
    diagnosis->name = name;
    va_list arguments;
    va_start(arguments, advice_format);
    vsnprintf(diagnosis->advice, sizeof diagnosis->advice, advice_format, arguments);
    va_end(arguments);
}

void diagnosis_try_tensors(struct diagnosis *diagnosis, const struct tensor *tensors,
                           const char *name, const char *subject, const char *predicate) {
    struct operands operands = *diagnosis->operands;
    struct references guesses;
    operands.tensors = tensors;
    operands.is_guess = true;
    if (!diagnosis_is_open(diagnosis) || !references_build(&operands, &guesses))
        return;
    diagnosis_try(diagnosis, guesses.at[diagnosis->argument - operands.signature->at], name,
                  "%s%s.", subject, predicate);
    references_free(&guesses);
}

void diagnosis_try_tensor(struct diagnosis *diagnosis, int place, const struct tensor *tensor,
                          const char *name, const char *predicate) {
    const struct operands *operands = diagnosis->operands;
    const struct tensor *real = &operands->tensors[place];
    const size_t count = (size_t)operands->signature->count;
    if (shape_equal(&tensor->shape, &real->shape) &&
        memcmp(tensor->data, real->data, tensor_bytes(real)) == 0)
        return;
    struct tensor *tensors = memory_new(count, sizeof *tensors);
    memcpy(tensors, operands->tensors, count * sizeof *tensors);
    tensors[place] = *tensor;
    diagnosis_try_tensors(diagnosis, tensors, name, operands->signature->at[place].name, predicate);
    free(tensors);
}
