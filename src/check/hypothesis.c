#include "check/hypothesis.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

// With fewer outputs than this, two different mistakes can fit by chance.
enum { AMPLE_EVIDENCE = 64 };

// A guess with no fast path is checked in full only up to this many terms.
#define MOST_SCALAR_TERMS 0x1p27

// Kernels narrow an f32, so these do too. `bits` counts the leading one.
static double narrowed(double x, int bits, double (*to_whole)(double)) {
    int exponent = 0;
    const double fraction = frexp((double)(float)x, &exponent);
    return ldexp(to_whole(ldexp(fraction, bits)), exponent - bits);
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

bool inquiry_is_open(const struct inquiry *inquiry) {
    return !inquiry->is_ambiguous &&
           (!inquiry->diagnosis || inquiry->tally->total < AMPLE_EVIDENCE);
}

// A guess that only widens the bounds explains nothing, so most of the wrong outputs must be
// pinned down far more closely than they were missed.
static bool fits_samples(const struct inquiry *inquiry, const struct reference *guess) {
    int explained = 0;
    for (int i = 0; i < inquiry->sample_count; i++) {
        const int64_t index = inquiry->samples[i];
        const double got = tensor_get(inquiry->output, index);
        const struct expectation expectation =
            guess->core == inquiry->reference->core
                ? reference_finish(guess, index, inquiry->values[i], inquiry->errors[i])
                : reference_expect(guess, index);
        if (!judge_accepts(&expectation, got))
            return false;
        const double step = dtype_is_integer(inquiry->output->dtype) ? 1 : 0;
        explained += i < inquiry->wrong_count && expectation.judged &&
                     expectation.high - expectation.low <= step + fabs(got) / 16;
    }
    return 2 * explained > inquiry->wrong_count;
}

static bool fits_everywhere(const struct inquiry *inquiry, const struct reference *guess) {
    if (!guess->type->sweep &&
        (double)inquiry->tally->total * (double)guess->terms > MOST_SCALAR_TERMS)
        return true;
    struct judgement judgement = {0};
    judge_output(guess, inquiry->output, 0, REFERENCE_FAST, &judgement);
    const bool fits = judgement.tally.errors == 0;
    judge_free(&judgement);
    return fits;
}

void inquiry_try(struct inquiry *inquiry, const struct reference *guess, const char *diagnosis,
                 const char *advice_format, ...) {
    if (!inquiry_is_open(inquiry) ||
        (inquiry->diagnosis && strcmp(inquiry->diagnosis, diagnosis) == 0) ||
        !fits_samples(inquiry, guess) || !fits_everywhere(inquiry, guess))
        return;
    inquiry->is_ambiguous = inquiry->diagnosis != NULL;
    inquiry->diagnosis = diagnosis;
    va_list arguments;
    va_start(arguments, advice_format);
    vsnprintf(inquiry->advice, sizeof inquiry->advice, advice_format, arguments);
    va_end(arguments);
}

void hypothesis_find(const struct operands *operands, const struct argument *argument,
                     const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, struct finding *finding) {
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);
    *inquiry = (struct inquiry){operands, argument, reference, output, &judgement->tally};
    inquiry->wrong_count = judge_list_wrong(judgement, WRONG_SAMPLES, inquiry->samples);
    inquiry->sample_count = SAMPLES;
    for (int i = 0; i < SAMPLES; i++) {
        if (i >= inquiry->wrong_count)
            inquiry->samples[i] = random_below(0, (uint64_t)i, judgement->tally.total);
        reference->type->element(reference->core, inquiry->samples[i], &inquiry->values[i],
                                 &inquiry->errors[i]);
    }
    hypotheses_on_chain(inquiry);
    hypotheses_on_sums(inquiry);
    hypotheses_on_inputs(inquiry);
    if (inquiry->diagnosis && !inquiry->is_ambiguous)
        finding_name(finding, inquiry->diagnosis, inquiry->advice);
    free(inquiry);
}
