// Failures that are named by the values which go wrong, and not by a model of the mistake.
#include <float.h>
#include <math.h>

#include "base/number.h"
#include "check/diagnose/hypothesis.h"

// A wrong output, and what it came from.
struct sighting {
    double input; // the core's result
    double exact; // before the conversion to dst
    double got;
    struct allowed_range allowed;
    enum dtype input_type, output_type;
};

static bool misses_tie(const struct sighting *at) {
    return isfinite(at->got) && at->got - at->exact == at->exact - at->allowed.value &&
           at->got != at->exact &&
           dtype_round_one(at->output_type, (at->got + at->exact) / 2) == at->got;
}

static bool loses_nan(const struct sighting *at) {
    return at->allowed.is_nan;
}

static bool loses_zero_sign(const struct sighting *at) {
    return at->allowed.has_sign && at->got == 0;
}

static bool is_subnormal(double value, enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    return !type->is_integer && value != 0 && fabs(value) < ldexp(1, 1 - type->exponent_bias);
}

static bool mishandles_infinity(const struct sighting *at) {
    return isinf(at->input);
}

static struct sighting sighting_of(const struct diagnosis *diagnosis, int sample) {
    const int64_t index = diagnosis->samples[sample];
    const double input = diagnosis->values[sample];
    return (struct sighting){
        input,
        epilogue_value(&diagnosis->reference->epilogue, index, input),
        tensor_get(diagnosis->output, index),
        reference_finish(diagnosis->reference, index, input, diagnosis->errors[sample]),
        diagnosis->operands->signature->at[0].dtype,
        diagnosis->output->dtype};
}

static bool all_wrong_are(const struct diagnosis *diagnosis,
                          bool (*fits)(const struct sighting *)) {
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const struct sighting sighting = sighting_of(diagnosis, i);
        if (!fits(&sighting))
            return false;
    }
    return true;
}

// Each wrong output is what a zero in place of a subnormal input, or of a subnormal result, gives.
static bool flushes_subnormals(const struct diagnosis *diagnosis) {
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const struct sighting at = sighting_of(diagnosis, i);
        const struct allowed_range from_zero =
            reference_finish(diagnosis->reference, diagnosis->samples[i], copysign(0, at.input), 0);
        if (!(at.got == 0 && is_subnormal(at.allowed.value, diagnosis->output->dtype)) &&
            !(diagnosis->reference->type->is_copy && is_subnormal(at.input, at.input_type) &&
              (at.got == from_zero.value || judge_accepts(&from_zero, at.got))))
            return false;
    }
    return true;
}

// Only after right results on random data is a rare value the likely cause.
void symptoms_of_special_values(struct diagnosis *diagnosis) {
    if (diagnosis->trial->recipe.pass >= PASS_TIES && all_wrong_are(diagnosis, misses_tie))
        diagnosis_name(
            diagnosis, "rounding-mode",
            "The conversion to %s takes some ties to the odd neighbour; it must round to "
            "nearest, with ties to even.",
            dtype_name(diagnosis->output->dtype));
    if (diagnosis->name || !diagnosis->operands->has_edges)
        return;
    if (all_wrong_are(diagnosis, loses_nan))
        diagnosis_name(
            diagnosis, "nan-lost",
            "A NaN becomes a number or an infinity; test for it before rounding by adding "
            "to its bits, and before a minimum or a maximum.");
    else if (all_wrong_are(diagnosis, loses_zero_sign))
        diagnosis_name(
            diagnosis, "zero-sign-lost",
            "A zero has the wrong sign; look for an added 0, or a comparison in place of "
            "an operation on the sign bit.");
    else if (flushes_subnormals(diagnosis))
        diagnosis_name(diagnosis, "subnormal-flushed",
                       "Subnormal numbers are taken as zero, although the caller has not set "
                       "flush-to-zero; the kernel must keep them.");
    else if (all_wrong_are(diagnosis, mishandles_infinity))
        diagnosis_name(diagnosis, "infinity-lost",
                       "An infinite input gives a wrong result; look for a clamp to the finite "
                       "range, or for infinity times 0 or minus itself.");
}

static bool overflows_dst(const struct diagnosis *diagnosis) {
    const struct dtype_info *type = dtype_info(diagnosis->output->dtype);
    const double highest = diagnosis->output->dtype == DTYPE_S32 ? 2147483520 : type->highest;
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const struct sighting at = sighting_of(diagnosis, i);
        if (at.exact >= type->lowest && at.exact <= highest)
            return false;
    }
    // Where most outputs saturate, any bug may show only there.
    const struct tally *tally = &diagnosis->judgement->tally;
    return diagnosis->output->dtype != DTYPE_F32 &&
           (diagnosis->operands->has_edges || !type->is_integer ||
            (tally->errors >= 4 && 2 * (tally->trivial + tally->errors) < tally->total));
}

static double input_of_step(const struct diagnosis *diagnosis, int step, int64_t index) {
    const struct reference *reference = diagnosis->reference;
    double x = 0;
    reference->type->element(reference->core, index, &x, &(double){0});
    for (int i = 0; i < step; i++)
        x = epilogue_step_value(&reference->epilogue.steps[i], index, x);
    return x;
}

// The inputs of a function from which wrong outputs come, for each sign.
struct band {
    double least[2], most[2];
};

static bool is_in(const struct band *band, double x) {
    return fabs(x) >= band->least[x < 0] && fabs(x) <= band->most[x < 0];
}

// Whether the function's input alone decides if an output is wrong: inside the band most are, and
// the band holds so few of all outputs that scattered errors would not keep to it.
static bool is_decided_by_input(const struct diagnosis *diagnosis, int step, struct band *band) {
    const struct judgement *judgement = diagnosis->judgement;
    const int64_t count = number_min(
        judgement->tally.total,
        number_min(4096, number_max(256, (1 << 22) / number_max(diagnosis->reference->terms, 1))));
    *band = (struct band){{(double)INFINITY, (double)INFINITY}};
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const double x = input_of_step(diagnosis, step, diagnosis->samples[i]);
        band->least[x < 0] = lesser(fabs(x), band->least[x < 0]);
        band->most[x < 0] = greater(fabs(x), band->most[x < 0]);
    }
    int64_t inside = 0;
    int64_t wrong = 0;
    int64_t ordinary = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = i * judgement->tally.total / count;
        const double x = input_of_step(diagnosis, step, index);
        inside += is_in(band, x);
        wrong += is_in(band, x) && judgement->wrong[index];
        ordinary += is_in(band, x) && fabs(x) > 0.25 && fabs(x) < 2;
    }
    // All other data has passed before the edges pass.
    if (diagnosis->operands->has_edges)
        return true;
    return !ordinary && 4 * wrong >= 3 * inside &&
           pow((double)(inside + 1) / (double)count, diagnosis->wrong_count - 2) < 1e-3;
}

static void name_function_range(struct diagnosis *diagnosis, const struct step *step,
                                const struct band *band) {
    char inputs[128] = "";
    for (int side = 1; side >= 0; side--) {
        const double from = side ? -band->most[side] : band->least[side];
        const double to = side ? -band->least[side] : band->most[side];
        if (band->least[side] > band->most[side])
            continue;
        text_append(inputs, sizeof inputs, "%s%s %.7g", *inputs ? ", and " : "",
                    from < to ? "from" : "at", from);
        if (from < to)
            text_append(inputs, sizeof inputs, " to %.7g", to);
    }
    diagnosis_name(diagnosis, "function-range",
                   "%s is wrong only for some inputs, seen %s; look for an intermediate that "
                   "overflows there, or a change of formula at the wrong point.",
                   algorithm_name(step->function.algorithm), inputs);
}

void symptoms_of_range(struct diagnosis *diagnosis) {
    const struct epilogue *epilogue = &diagnosis->reference->epilogue;
    if (overflows_dst(diagnosis)) {
        diagnosis_name(diagnosis, "conversion-overflow",
                       "Results beyond the range of %s are converted wrongly; %s.",
                       dtype_name(epilogue->dtype),
                       dtype_is_integer(epilogue->dtype)
                           ? "saturate them while they are still floats"
                           : "they must round to an infinity");
        return;
    }
    // Of several functions, the first that is more than a relu or a line has the points.
    for (int i = 0; i < epilogue->count; i++) {
        const struct step *step = &epilogue->steps[i];
        const enum algorithm algorithm = step->function.algorithm;
        struct band band;
        if (algorithm_is_eltwise(algorithm) && algorithm != ALG_RELU && algorithm != ALG_LINEAR &&
            is_decided_by_input(diagnosis, i, &band)) {
            name_function_range(diagnosis, step, &band);
            return;
        }
    }
}
