#include "ref/epilogue.h"

#include <math.h>

#include "base/vector.h"

void epilogue_start(struct epilogue *epilogue, const struct tensor *output) {
    epilogue->shape = output->shape;
    epilogue->dtype = output->dtype;
    epilogue->is_stochastic = false;
    epilogue->count = 0;
}

static struct step *add_step(struct epilogue *epilogue, enum stage stage, enum algorithm algorithm,
                             const struct tensor *operand, const struct shape *view) {
    struct step *step = &epilogue->steps[epilogue->count++];
    *step = (struct step){.stage = stage, .function = {algorithm, 0, 0}};
    if (operand) {
        step->operand = broadcast_over(operand, view ? view : &operand->shape, &epilogue->shape);
        step->grid = tensor_grid(operand);
    }
    // Kernels may reorder or fuse the steps that are part of the primitive itself, and divide by
    // multiplying with a reciprocal. A binary post-op is one rounded operation.
    if (stage == STAGE_SCALE || stage == STAGE_FUNCTION ||
        (stage == STAGE_POST_OP && algorithm != ALG_SUM))
        step->result_error = 2 * ROUNDOFF;
    else if (stage == STAGE_DST_SCALE)
        step->result_error = 4 * ROUNDOFF;
    else
        step->input_error = step->operand_error = 4 * ROUNDOFF;
    return step;
}

void epilogue_add_scale(struct epilogue *epilogue, const struct tensor *scale,
                        const struct shape *view) {
    add_step(epilogue, STAGE_SCALE, ALG_MUL, scale, view);
}

void epilogue_add_bias(struct epilogue *epilogue, const struct tensor *bias,
                       const struct shape *view) {
    add_step(epilogue, STAGE_BIAS, ALG_ADD, bias, view);
}

static struct step *add_function(struct epilogue *epilogue, enum stage stage,
                                 const struct function *function, const struct tensor *operand,
                                 const struct tensor *condition) {
    struct step *step = add_step(epilogue, stage, function->algorithm, operand, NULL);
    step->function = *function;
    if (condition)
        step->condition = broadcast_over(condition, &condition->shape, &epilogue->shape);
    return step;
}

struct step *epilogue_add_function(struct epilogue *epilogue, const struct function *function,
                                   const struct tensor *operand, const struct tensor *condition) {
    return add_function(epilogue, STAGE_FUNCTION, function, operand, condition);
}

static void add_post_op(struct epilogue *epilogue, const struct operands *operands, int index) {
    const struct post_op *post_op = &operands->problem->post_ops.at[index];
    if (post_op->algorithm == ALG_SUM)
        add_function(epilogue, STAGE_POST_OP,
                     &(struct function){ALG_SUM, (double)post_op->scale, post_op->zero_point},
                     operands_get(operands, PORT_OLD_DST, 0), NULL);
    else
        add_function(epilogue, STAGE_POST_OP,
                     &(struct function){algorithm_forward(post_op->algorithm),
                                        (double)post_op->alpha, (double)post_op->beta},
                     operands_get(operands, PORT_OPERAND, index),
                     operands_get(operands, PORT_CONDITION, index));
}

// A division may be a product with an approximate reciprocal.
static void allow_approximation(struct epilogue *epilogue, struct approximation approximation) {
    for (int i = 0; i < epilogue->count; i++) {
        struct step *step = &epilogue->steps[i];
        if (step->stage != STAGE_FUNCTION && step->stage != STAGE_POST_OP)
            continue;
        step->function.approximation = approximation;
        step->result_error += step->function.algorithm == ALG_DIV ? approximation.relative : 0;
    }
}

static void add_attributes(struct epilogue *epilogue, const struct operands *operands, int first,
                           enum quantized dst) {
    const struct post_ops *post_ops = &operands->problem->post_ops;
    for (int i = first; i < post_ops->count && post_ops->at[i].algorithm != ALG_DEPTHWISE; i++)
        add_post_op(epilogue, operands, i);
    allow_approximation(epilogue, operands->problem->declared.functions);
    const struct tensor *scale = operands_get(operands, PORT_SCALE, (int)dst);
    const struct tensor *zero_point = operands_get(operands, PORT_ZERO_POINT, (int)dst);
    if (scale)
        add_step(epilogue, STAGE_DST_SCALE, ALG_DIV, scale, NULL);
    if (zero_point)
        add_step(epilogue, STAGE_DST_ZERO_POINT, ALG_ADD, zero_point, NULL);
}

// What is kept is divided by 1 - p, perhaps as a product with the rounded reciprocal of that
// rounded difference. ref/dropout.h gives the step its mask.
static void add_dropout(struct epilogue *epilogue, const struct tensor *probability) {
    const double kept = 1 - tensor_get(probability, 0);
    struct step *step = &epilogue->steps[epilogue->count++];
    *step = (struct step){.stage = STAGE_DROPOUT,
                          .function = {ALG_LINEAR, kept > 0 ? 1 / kept : 0, 0},
                          .result_error = 4 * ROUNDOFF};
}

void epilogue_add_attributes(struct epilogue *epilogue, const struct operands *operands) {
    const struct tensor *probability = operands_get(operands, PORT_DROPOUT_PROBABILITY, 0);
    if (probability)
        add_dropout(epilogue, probability);
    add_attributes(epilogue, operands, 0, QUANTIZED_DST);
}

void epilogue_add_attributes_after_depthwise(struct epilogue *epilogue,
                                             const struct operands *operands) {
    add_attributes(epilogue, operands,
                   post_ops_find(&operands->problem->post_ops, ALG_DEPTHWISE) + 1,
                   QUANTIZED_DW_DST);
}

static double quantum_of(double value) {
    return tensor_grid_of_value(value).quantum;
}

// What an exact result of the step is a multiple of, if its input is a multiple of `quantum`.
static double next_quantum(const struct step *step, double quantum) {
    const double operand = step->grid.quantum;
    const double alpha = quantum_of(step->function.alpha);
    const double beta = quantum_of(step->function.beta);
    switch (step->function.algorithm) {
    case ALG_ADD:
    case ALG_SUB:
    case ALG_MAX:
    case ALG_MIN:
    case ALG_SELECT: return lesser(quantum, operand);
    case ALG_SUM: return lesser(quantum, alpha * lesser(operand, beta));
    case ALG_MUL: return quantum * operand;
    case ALG_DIV:
        return step->grid.powers_of_two && step->function.approximation.relative == 0
                   ? quantum / step->grid.largest
                   : 0;
    case ALG_PRELU: return quantum * lesser(1, operand);
    case ALG_RELU: return quantum * lesser(1, alpha);
    case ALG_LINEAR: return lesser(quantum * alpha, beta);
    case ALG_CLIP:
    case ALG_CLIP_V2: return lesser(quantum, lesser(alpha, beta));
    case ALG_ABS: return quantum;
    case ALG_ROUND: return 1;
    default: return algorithm_is_comparison(step->function.algorithm);
    }
}

void epilogue_settle(struct epilogue *epilogue, double quantum) {
    for (int i = 0; i < epilogue->count; i++) {
        quantum = next_quantum(&epilogue->steps[i], quantum);
        // Denormal numbers have fewer than 24 bits, and some kernels flush them.
        quantum = quantum < 0x1p-100 ? 0 : lesser(quantum, 0x1p100);
        epilogue->steps[i].exact_below = quantum / ROUNDOFF;
    }
}

bool epilogue_keeps_non_finite(const struct epilogue *epilogue) {
    for (int i = 0; i < epilogue->count; i++) {
        const enum stage stage = epilogue->steps[i].stage;
        if ((stage == STAGE_FUNCTION || stage == STAGE_POST_OP || stage == STAGE_DROPOUT) &&
            epilogue->steps[i].function.algorithm != ALG_SUM)
            return false;
    }
    return dtype_info(epilogue->dtype)->has_infinity && !epilogue->is_stochastic;
}

int epilogue_find_stage(const struct epilogue *epilogue, enum stage stage) {
    for (int i = 0; i < epilogue->count; i++) {
        if (epilogue->steps[i].stage == stage)
            return i;
    }
    return -1;
}

const struct step *epilogue_own_function(const struct epilogue *epilogue) {
    const int place = epilogue_find_stage(epilogue, STAGE_FUNCTION);
    return place < 0 ? NULL : &epilogue->steps[place];
}

double epilogue_step_value(const struct step *step, int64_t index, double x) {
    const struct function *function = &step->function;
    const double operand = step->operand.tensor ? broadcast_get(&step->operand, index) : 0;
    if (step->distort)
        return step->distort(x, function->alpha, function->beta);
    if (step->stage == STAGE_DROPOUT)
        return broadcast_get(&step->condition, index) != 0 ? x * function->alpha : 0;
    if (function->algorithm == ALG_SUM)
        return x + function->alpha * (operand - function->beta);
    if (function->algorithm == ALG_SELECT)
        return broadcast_get(&step->condition, index) != 0 ? x : operand;
    return step->operand.tensor ? function_binary(function->algorithm, x, operand)
                                : function_value(function, x);
}

double epilogue_value(const struct epilogue *epilogue, int64_t index, double x) {
    for (int i = 0; i < epilogue->count; i++)
        x = epilogue_step_value(&epilogue->steps[i], index, x);
    return x;
}
