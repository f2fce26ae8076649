// Everything that happens to an op's result on its way to dst, as a list of steps: scales, bias,
// post-ops, dst scale and dst zero point.
#pragma once

#include "ref/function.h"
#include "ref/operands.h"
#include "tensor/broadcast.h"

enum stage {
    STAGE_SCALE,
    STAGE_BIAS,
    STAGE_FUNCTION,
    STAGE_POST_OP,
    STAGE_DST_SCALE,
    STAGE_DST_ZERO_POINT,
    STAGE_DROPOUT // comes before the post-ops
};

struct step {
    enum stage stage;

    struct function function; // for sum, alpha is its scale and beta its zero point
    struct broadcast operand;
    struct broadcast condition; // select's, or the mask of dropout
    struct grid grid;           // of the operand
    // In place of an algorithm: a rounding or a clamp, with which a diagnosis models a wrong
    // kernel.
    double (*distort)(double x, double alpha, double beta);

    // The error that the step may add, for each unit of these magnitudes.
    double input_error, operand_error, result_error;
    // Below this magnitude, a step that gets an exact input adds no error at all.
    double exact_below;
};

struct epilogue {
    struct shape shape;
    enum dtype dtype;   // of the output
    bool is_stochastic; // the output may be rounded to either neighbour
    int count;
    struct step steps[MAX_POST_OPS + 9];
};

void epilogue_start(struct epilogue *epilogue, const struct tensor *output);

// `view` is the tensor's shape among the output's dimensions.
void epilogue_add_scale(struct epilogue *epilogue, const struct tensor *scale,
                        const struct shape *view);
void epilogue_add_bias(struct epilogue *epilogue, const struct tensor *bias,
                       const struct shape *view);

// Adds an op's own function. A binary one has an operand, and select has a condition too.
struct step *epilogue_add_function(struct epilogue *epilogue, const struct function *function,
                                   const struct tensor *operand, const struct tensor *condition);

// Adds the problem's dropout, post-ops, dst scale and dst zero point: those up to a depthwise
// post-op, or those after it.
void epilogue_add_attributes(struct epilogue *epilogue, const struct operands *operands);
void epilogue_add_attributes_after_depthwise(struct epilogue *epilogue,
                                             const struct operands *operands);

// Works out where f32 arithmetic is exact, given that an exact input is a multiple of `quantum`
// (0 if it never is). Call it after the last change to the steps.
void epilogue_settle(struct epilogue *epilogue, double quantum);

// Whether a NaN or an infinity that enters the epilogue must still be one in the output.
bool epilogue_keeps_non_finite(const struct epilogue *epilogue);

// The step of the op's own function, or NULL.
const struct step *epilogue_own_function(const struct epilogue *epilogue);

// The place of the first step of a stage, or -1.
int epilogue_find_stage(const struct epilogue *epilogue, enum stage stage);

// What one step makes of `x` at one output.
double epilogue_step_value(const struct step *step, int64_t index, double x);

// The specification: what becomes of `x` at one output, before it is converted to dst's type.
double epilogue_value(const struct epilogue *epilogue, int64_t index, double x);
