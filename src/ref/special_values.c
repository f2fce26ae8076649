#include "ref/special_values.h"

#include <float.h>
#include <math.h>

#include "ref/aarch64_allowances.h"

// Past this, a result overflows whatever its rounding errors are.
#define SURE_OVERFLOW ((double)FLT_MAX * (1 + 0x1p-10))

// The operations that IEEE 754 defines for every input. They pass a NaN on, and make one of an
// invalid input.
static bool is_arithmetic(const struct step *step) {
    switch (step->function.algorithm) {
    case ALG_ABS:
    case ALG_ADD:
    case ALG_DIV:
    case ALG_LINEAR:
    case ALG_MUL:
    case ALG_ROUND:
    case ALG_SELECT:
    case ALG_SQRT:
    case ALG_SQUARE:
    case ALG_SUB:
    case ALG_SUM: return true;
    default: return step->distort;
    }
}

// Those that are left out begin with a minimum or a maximum, which IEEE 754 lets drop a NaN.
// oneDNN's exp and logistic do so too.
static bool passes_nan_on(const struct function *function) {
    switch (function->algorithm) {
    case ALG_ELU:
    case ALG_GELU_ERF:
    case ALG_GELU_TANH:
    case ALG_HARDSWISH:
    case ALG_LOG:
    case ALG_MISH:
    case ALG_SOFT_RELU:
    case ALG_SWISH:
    case ALG_TANH: return true;
    case ALG_POW: return function->beta != 0;
    case ALG_RELU: return function->alpha != 0;
    default: return false;
    }
}

// Kernels for gelu subtract one infinity from another, and a power of one half may be a square
// root.
static bool has_limit(const struct function *function, double infinity) {
    const enum algorithm algorithm = function->algorithm;
    return algorithm != ALG_GELU_ERF && algorithm != ALG_GELU_TANH &&
           (algorithm != ALG_POW || infinity > 0 || function->beta == floor(function->beta));
}

// A value on its way through the steps: an interval, or one value that is not finite.
struct course {
    struct intervals run;
    bool is_finite;
    double value;
};

static bool step_from_finite(const struct step *step, struct course *course) {
    const double low = course->run.low[0];
    const double high = course->run.high[0];
    interval_apply(step, &course->run);
    if (course->run.unjudged[0] == 0)
        return true;
    const double a = epilogue_step_value(step, course->run.start, low);
    const double b = epilogue_step_value(step, course->run.start, high);
    course->is_finite = false;
    course->value = a * (double)INFINITY;
    // The sign of a zero that was computed is not known, so neither is that of a pole.
    if ((low < 0 && high > 0) || (step->function.algorithm == ALG_POW && low * high == 0))
        return false;
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) && (is_arithmetic(step) || step->function.algorithm == ALG_LOG);
    return (a > 0) == (b > 0) && lesser(fabs(a), fabs(b)) > SURE_OVERFLOW;
}

static bool step_from_non_finite(const struct step *step, struct course *course) {
    const double x = course->value;
    const double y = epilogue_step_value(step, course->run.start, x);
    if (step->operand.tensor && isnan(broadcast_get(&step->operand, course->run.start)) &&
        !is_arithmetic(step))
        return false;
    if (isnan(x) && !is_arithmetic(step))
        return passes_nan_on(&step->function) && !aarch64_may_lose_nan(&step->function);
    if (isnan(y) && !is_arithmetic(step) && step->function.algorithm != ALG_LOG)
        return false;
    if (isinf(x) && !has_limit(&step->function, x))
        return false;
    course->value = y;
    course->is_finite = isfinite(y);
    if (!course->is_finite)
        return true;
    // An s32 operand may be rounded on its way to f32.
    const double error =
        function_allowance(&step->function, copysign(128, x), y) + fabs(y - (double)(float)y);
    interval_start(course->run.start, 1, &y, &error, &course->run);
    return course->run.unjudged[0] == 0;
}

static void take_range(const struct epilogue *epilogue, struct intervals *run,
                       struct allowed_range *allowed) {
    interval_convert(epilogue, run);
    allowed->low = run->low[0];
    allowed->high = run->high[0];
    allowed->judged = run->unjudged[0] == 0;
}

static void follow_non_finite(const struct epilogue *epilogue, int64_t index, double core,
                              double error, struct allowed_range *allowed) {
    const struct dtype_info *type = dtype_info(epilogue->dtype);
    struct course course;
    course.is_finite = isfinite(core);
    course.value = core;
    interval_start(index, 1, &core, &error, &course.run);
    if (course.is_finite && course.run.unjudged[0] != 0)
        return;
    for (int i = 0; i < epilogue->count; i++) {
        if (!(course.is_finite ? step_from_finite : step_from_non_finite)(&epilogue->steps[i],
                                                                          &course))
            return;
    }
    if (!course.is_finite && isnan(course.value)) {
        allowed->is_nan = allowed->judged = !type->is_integer && type->bits >= 8;
        allowed->low = allowed->high = allowed->value;
        return;
    }
    if (!course.is_finite) {
        course.run.low[0] = course.run.high[0] = course.value;
        course.run.unjudged[0] = 0;
    }
    take_range(epilogue, &course.run, allowed);
}

// A copy, or one operation on it, has one right result however small. Several steps have not,
// since a kernel may fuse them.
static void demand_tiny(const struct epilogue *epilogue, int64_t index, double core,
                        struct allowed_range *allowed) {
    const struct step *step = epilogue->count ? &epilogue->steps[0] : NULL;
    const enum algorithm algorithm = step ? step->function.algorithm : ALG_UNDEF;
    const bool chooses = algorithm == ALG_RELU || algorithm == ALG_MAX || algorithm == ALG_MIN;
    if (step && (epilogue->count > 1 || step->stage != STAGE_FUNCTION || algorithm == ALG_LINEAR ||
                 !(is_arithmetic(step) || chooses)))
        return;
    if (step && approximation_exists(step->function.approximation) &&
        (algorithm == ALG_DIV || algorithm == ALG_SQRT))
        return;
    const double exact = (double)(float)epilogue_value(epilogue, index, core);
    if (!(fabs(exact) < (double)FLT_MIN))
        return;
    struct intervals run;
    interval_start(index, 1, &exact, &(double){0}, &run);
    take_range(epilogue, &run, allowed);
    // oneDNN's formula for abs negates all that is not positive, and so +0 too.
    allowed->has_sign = !chooses && (algorithm != ALG_ABS || signbit(core)) &&
                        !dtype_is_integer(epilogue->dtype) && allowed->low == 0 &&
                        allowed->high == 0;
}

void special_values_narrow(const struct reference *reference, int64_t index, double core,
                           double error, struct allowed_range *allowed) {
    allowed->non_finite = false;
    if (!allowed->judged)
        follow_non_finite(&reference->epilogue, index, core, error, allowed);
    else if (reference->type->is_copy && error == 0)
        demand_tiny(&reference->epilogue, index, core, allowed);
    allowed->has_sign = allowed->has_sign && reference->judges_zero_sign;
}
