// Mistakes in reading a tensor. The guess is the whole reference, on a changed copy of the data.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "check/diagnose/hypothesis.h"
#include "problem/op.h"

typedef double change(double x, double alpha, double beta);

struct misreading {
    struct diagnosis *diagnosis;
    struct tensor *tensors;
    bool *is_copy;
    bool differs; // from the real data
};

static void forget(struct misreading *misreading) {
    const struct operands *operands = misreading->diagnosis->operands;
    for (int i = 0; i < operands->signature->count; i++) {
        if (misreading->is_copy[i])
            tensor_free(&misreading->tensors[i]);
        misreading->tensors[i] = operands->tensors[i];
        misreading->is_copy[i] = false;
    }
    misreading->differs = false;
}

// Replaces a tensor by a changed copy of type `dtype`.
static void misread(struct misreading *misreading, int place, enum dtype dtype, change *apply,
                    double alpha, double beta) {
    const struct tensor *original = &misreading->diagnosis->operands->tensors[place];
    struct tensor copy;
    if (!diagnosis_is_open(misreading->diagnosis) || !tensor_create(&copy, dtype, &original->shape))
        return;
    const int64_t total = shape_count(&copy.shape);
    // A sparse tensor has little else than zeros.
    const bool keeps_zero = apply(0, alpha, beta) == 0;
    int differs = 0;
#pragma omp parallel for schedule(static) reduction(| : differs) if (total >= PARALLEL_THRESHOLD)
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        dtype_load(original->dtype, original->data, start, 1, count, values);
        for (int64_t i = 0; i < count; i++) {
            if (keeps_zero && values[i] == 0)
                continue;
            const double changed = apply(values[i], alpha, beta);
            differs |= changed != values[i];
            values[i] = changed;
        }
        dtype_store(dtype, copy.data, start, count, values);
    }
    misreading->tensors[place] = copy;
    misreading->is_copy[place] = true;
    misreading->differs = misreading->differs || differs;
}

// Tries the changes made so far, and undoes them.
static void conclude(struct misreading *misreading, const char *name, const char *subject,
                     const char *predicate) {
    if (misreading->differs)
        diagnosis_try_tensors(misreading->diagnosis, misreading->tensors, name, subject, predicate);
    forget(misreading);
}

static double to_multiple(double x, double unit, double highest) {
    return lesser(unit * nearbyint(x / unit), highest);
}

static double cut_to_multiple(double x, double unit, double downward) {
    return unit * (downward > 0 ? floor(x / unit) : trunc(x / unit));
}

static double other_signedness(double x, double lowest, double span) {
    return x - span * floor((x - lowest) / span);
}

static void try_halved_weights(struct misreading *misreading, int place) {
    const char *advice = misreading->diagnosis->operands->problem->declared.is_of_plugin
                             ? ", so odd ones lose their last bit; keep all eight"
                             : ", so odd ones lose their last bit; oneDNN does this for an s8 "
                               "source without VNNI, so use even weights or a u8 source";
    // Twice the half of 127 is 128, which needs a wider type.
    for (int highest = 128; highest >= 126; highest--) {
        misread(misreading, place, DTYPE_S32, to_multiple, 2, highest);
        conclude(misreading, "halved-weights", "The kernel halves the weights", advice);
    }
    for (int downward = 0; downward < 2; downward++) {
        misread(misreading, place, DTYPE_S32, cut_to_multiple, 2, downward);
        conclude(misreading, "halved-weights", "The kernel halves the weights", advice);
    }
}

static void try_integer(struct misreading *misreading, int place, const struct argument *argument) {
    const bool is_signed = argument->dtype == DTYPE_S8;
    if (argument_is(argument, PORT_WEI) && is_signed)
        try_halved_weights(misreading, place);
    misread(misreading, place, argument->dtype, clamp, is_signed ? -127 : 0, is_signed ? 127 : 254);
    conclude(misreading, "extreme-value-lost", argument->name,
             is_signed ? " is read with -127 for -128; the kernel must take the whole range of s8"
                       : " is read with 254 for 255; the kernel must take the whole range of u8");
    misread(misreading, place, is_signed ? DTYPE_U8 : DTYPE_S8, other_signedness,
            is_signed ? 0 : -128, 256);
    conclude(misreading, "wrong-signedness", argument->name,
             is_signed ? " is s8 but is read as u8; extend its sign"
                       : " is u8 but is read as s8; extend it with zeros");
}

static void try_4_bit_integer(struct misreading *misreading, int place,
                              const struct argument *argument) {
    const bool is_signed = argument->dtype == DTYPE_S4;
    misread(misreading, place, is_signed ? DTYPE_U4 : DTYPE_S4, other_signedness,
            is_signed ? 0 : -8, 16);
    conclude(misreading, "wrong-signedness", argument->name,
             is_signed ? " is s4 but is read as u4; extend its sign"
                       : " is u4 but is read as s4; extend it with zeros");
}

static void try_argument(struct misreading *misreading, int place,
                         const struct argument *argument) {
    const struct tensor *tensor = &misreading->diagnosis->operands->tensors[place];
    const bool is_main = argument_has(argument, PORT_IS_MAIN) || argument_is(argument, PORT_SRC) ||
                         argument_is(argument, PORT_WEI);
    if (argument_is_quantization(argument)) {
        const double neutral = argument_has(argument, PORT_HOLDS_SCALES);
        misread(misreading, place, argument->dtype, clamp, neutral, neutral);
        conclude(misreading, "attribute-ignored", argument->name,
                 " has no effect; the kernel must apply it, or decline the case");
    }
    if (!is_main && !argument_is(argument, PORT_OLD_DST)) {
        misread(misreading, place, argument->dtype, clamp, tensor_get(tensor, 0),
                tensor_get(tensor, 0));
        conclude(misreading, "mask-ignored", argument->name,
                 " has its first value used everywhere; the kernel must follow its mask, or "
                 "decline the case");
    }
    if (dtype_is_int8(argument->dtype))
        try_integer(misreading, place, argument);
    if (argument->dtype == DTYPE_S4 || argument->dtype == DTYPE_U4)
        try_4_bit_integer(misreading, place, argument);
}

// Whether every value of the type is a narrow one already.
static bool holds_type(const struct narrow_float *narrow, enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    const double longest = 1 + ldexp(1, -type->mantissa_bits);
    return narrow->round(longest, 0, 0) == longest &&
           narrow->round(type->highest, 0, 0) == type->highest;
}

// Narrows each float input, then src with weights, then all scales.
static void try_narrow_floats(struct misreading *misreading, const struct narrow_float *narrow) {
    const struct signature *signature = misreading->diagnosis->operands->signature;
    enum { FACTORS = -2, SCALES = -1 };
    for (int choice = FACTORS; choice < signature->count; choice++) {
        const char *subject = NULL;
        int count = 0;
        for (int i = 0; i < signature->count; i++) {
            const struct argument *argument = &signature->at[i];
            const bool chosen = choice == FACTORS ? argument_is(argument, PORT_SRC) ||
                                                        argument_is(argument, PORT_WEI)
                                : choice == SCALES ? argument_has(argument, PORT_HOLDS_SCALES)
                                                   : choice == i;
            if (!chosen || argument->is_output || dtype_is_integer(argument->dtype) ||
                dtype_size(argument->dtype) < 2)
                continue;
            if (!holds_type(narrow, argument->dtype))
                misread(misreading, i, argument->dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32,
                        narrow->round, 0, 0);
            subject = count++ == 0        ? argument->name
                      : choice == FACTORS ? "Each factor"
                                          : "Each scale";
        }
        char predicate[128];
        text_format(predicate, sizeof predicate, " is %s; keep its full precision", narrow->name);
        misreading->differs = misreading->differs && (choice >= 0 || count > 1);
        conclude(misreading, "reduced-precision", subject, predicate);
    }
}

void hypotheses_on_inputs(struct diagnosis *diagnosis) {
    const struct signature *signature = diagnosis->operands->signature;
    struct misreading *misreading = memory_new(1, sizeof *misreading);
    misreading->diagnosis = diagnosis;
    misreading->tensors = memory_new((size_t)signature->count, sizeof *misreading->tensors);
    misreading->is_copy = memory_new((size_t)signature->count, sizeof *misreading->is_copy);
    forget(misreading);
    for (int i = 0; i < signature->count; i++) {
        if (!signature->at[i].is_output && shape_count(&signature->at[i].shape) > 0)
            try_argument(misreading, i, &signature->at[i]);
    }
    for (int i = 0; i < NARROW_FLOATS; i++)
        try_narrow_floats(misreading, &hypothesis_narrow_floats[i]);
    free(misreading->tensors);
    free(misreading->is_copy);
    free(misreading);
}
