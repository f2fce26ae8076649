// Failures that are named by the values which go wrong, and not by a model of the mistake.
#include <float.h>
#include <math.h>

#include "check/diagnose/hypothesis.h"

// A wrong output, and what it came from.
struct sighting {
    double input;   // the core's result
    double operand; // of the op's own binary function, or 1
    double exact;   // before the conversion to dst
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
    return isinf(at->input) || isinf(at->operand);
}

static struct sighting sighting_of(const struct diagnosis *diagnosis, int sample) {
    const int64_t index = diagnosis->samples[sample];
    const double input = diagnosis->values[sample];
    const struct step *own = epilogue_own_function(&diagnosis->reference->epilogue);
    return (struct sighting){
        input,
        own && own->operand.tensor ? broadcast_get(&own->operand, index) : 1,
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
        const struct tensor *first = &diagnosis->operands->tensors[0];
        if (diagnosis->reference->type->is_derivative &&
            is_subnormal(tensor_get(first, diagnosis->samples[i]), first->dtype))
            continue;
        if (!(at.got == 0 && is_subnormal(at.exact, at.output_type)) &&
            !is_subnormal(at.operand, DTYPE_F32) &&
            !(diagnosis->reference->type->is_copy && is_subnormal(at.input, at.input_type) &&
              (at.got == from_zero.value || judge_accepts(&from_zero, at.got))))
            return false;
    }
    return true;
}

static void name_flushing(struct diagnosis *diagnosis) {
    diagnosis_name(diagnosis, "subnormal-flushed",
                   "Subnormal numbers are taken as zero, although the caller has not set "
                   "flush-to-zero; the kernel must keep them.");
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
        name_flushing(diagnosis);
    else if (all_wrong_are(diagnosis, mishandles_infinity))
        diagnosis_name(diagnosis, "infinity-lost",
                       "An infinite input gives a wrong result; look for a clamp to the finite "
                       "range, or for infinity times 0 or minus itself.");
}

// On random data many outputs of an integer dst saturate, and any bug may show only there. So there
// only a result past the range of s32 counts.
static bool overflows_dst(const struct diagnosis *diagnosis) {
    const struct dtype_info *type = dtype_info(diagnosis->output->dtype);
    const bool is_past_s32 = diagnosis->output->dtype == DTYPE_S32 ||
                             (type->is_integer && !diagnosis->operands->has_edges);
    const double lowest = is_past_s32 ? -0x1p31 : type->lowest;
    const double highest = is_past_s32 ? 2147483520 : type->highest;
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const struct sighting at = sighting_of(diagnosis, i);
        if (!(at.exact < lowest || at.exact > highest))
            return false;
    }
    return diagnosis->output->dtype != DTYPE_F32;
}

void symptoms_of_conversion(struct diagnosis *diagnosis) {
    const enum dtype dtype = diagnosis->output->dtype;
    if (overflows_dst(diagnosis))
        diagnosis_name(diagnosis, "conversion-overflow",
                       "Results beyond the range of %s are converted wrongly; %s.",
                       dtype_name(dtype),
                       dtype_is_integer(dtype) ? "saturate them while they are still floats"
                                               : "they must round to an infinity");
    else if (flushes_subnormals(diagnosis))
        name_flushing(diagnosis);
}
