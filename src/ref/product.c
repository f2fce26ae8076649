#include "ref/product.h"

#include "base/number.h"
#include "ref/sparse_terms.h"

// What the error bound needs to know of a factor.
struct traits {
    bool is_integer; // multiplied and summed as integers
    bool is_weights;
    bool is_scaled;
    bool passes_8_bits; // once its zero point is subtracted
    bool splits_sums;   // its zero points change within a sum, in groups
    enum dtype dtype;
    double zero_point; // the largest magnitude
    struct grid grid;
};

// The scale's shape among the output's dimensions. False if it varies along a summed axis.
static bool view_in_output(const struct product_input *input, const struct tensor *whole,
                           const struct tensor *scale, const struct shape *output,
                           struct shape *view) {
    *view = shape_masked(output, 0);
    for (int axis = 0; axis < scale->shape.rank; axis++) {
        const int target = input->output_axis[axis];
        if (target < 0 && scale->shape.dims[axis] > 1)
            return false;
        if (target < 0)
            continue;
        // Two axes merge into one only if the outer is whole or the inner has one value.
        const bool merges = axis > 0 && input->output_axis[axis - 1] == target;
        if (merges && scale->shape.dims[axis] > 1 &&
            view->dims[target] != whole->shape.dims[axis - 1])
            return false;
        view->dims[target] *= scale->shape.dims[axis];
    }
    return true;
}

static bool has_groups_within_sums(const struct product_input *input, const struct tensor *whole,
                                   const struct tensor *values) {
    for (int axis = 0; values && axis < values->shape.rank; axis++) {
        const int64_t count = values->shape.dims[axis];
        if (input->output_axis[axis] < 0 && count > 1 && count < whole->shape.dims[axis])
            return true;
    }
    return false;
}

// An attribute of a tensor, if it has that and any elements.
static struct broadcast attribute_over(const struct tensor *attribute,
                                       const struct tensor *tensor) {
    return attribute && shape_count(&tensor->shape)
               ? broadcast_over(attribute, &attribute->shape, &tensor->shape)
               : (struct broadcast){0};
}

static double largest_magnitude(const struct factor *factor) {
    const int64_t total = shape_count(&factor->values.shape);
    double largest = 0;
    for (int64_t start = 0; start < total; start += RUN_LENGTH) {
        const int64_t count = number_min(RUN_LENGTH, total - start);
        double values[RUN_LENGTH];
        factor_load(factor, start, 1, count, values);
#pragma omp simd reduction(max : largest)
        for (int64_t i = 0; i < count; i++)
            largest = greater(largest, fabs(values[i]));
    }
    return largest;
}

// Whether an 8-bit weight less its zero point needs more bits than bf16 has. Only a zero point
// outside the weights' range can cause that.
static bool passes_8_bits(const struct tensor *weights, const struct tensor *zero_point) {
    const struct dtype_info *type = dtype_info(weights->dtype);
    bool is_outside = false;
    for (int64_t i = 0;
         zero_point && dtype_is_int8(weights->dtype) && i < shape_count(&zero_point->shape); i++)
        is_outside |=
            tensor_get(zero_point, i) < type->lowest || tensor_get(zero_point, i) > type->highest;
    const struct factor centered = {*weights, .zero_points = attribute_over(zero_point, weights)};
    return is_outside && largest_magnitude(&centered) > 256;
}

// Gives the factor its values, and the epilogue the scale that can wait until after the sum.
static void bind_factor(const struct product_input *input, const struct operands *operands,
                        bool needs_grid, struct epilogue *epilogue, struct factor *factor,
                        struct traits *traits) {
    static float one = 1;
    const struct tensor ones = {DTYPE_F32, {1, {1}}, &one};
    const struct tensor whole = input->is_ones ? ones : *operands_require(operands, input->port);
    const struct tensor *tensor = &whole;
    const int quantized = input->is_ones                   ? -1
                          : port_is(input->port, PORT_WEI) ? QUANTIZED_WEI
                          : port_is(input->port, PORT_SRC) ? QUANTIZED_SRC
                                                           : -1;
    const struct tensor *scale = operands_get(operands, PORT_SCALE, quantized);
    const struct tensor *zero_point = operands_get(operands, PORT_ZERO_POINT, quantized);
    const bool is_scaled = scale != NULL;
    struct shape view;
    if (scale && view_in_output(input, tensor, scale, &epilogue->shape, &view)) {
        epilogue_add_scale(epilogue, scale, &view);
        scale = NULL;
    }
    factor->values = *tensor;
    if (scale || (zero_point && shape_count(&zero_point->shape) != 1)) {
        factor->zero_points = attribute_over(zero_point, tensor);
        factor->scales = attribute_over(scale, tensor);
    } else if (zero_point) {
        factor->zero_point = tensor_get(zero_point, 0);
    }
    *traits = (struct traits){
        .is_integer = dtype_is_integer(tensor->dtype) && !scale,
        .is_weights = port_is(input->port, PORT_WEI),
        .zero_point = zero_point ? largest_magnitude(&(struct factor){*zero_point}) : 0,
        .dtype = tensor->dtype,
        .is_scaled = is_scaled,
        .passes_8_bits = quantized == QUANTIZED_WEI && passes_8_bits(tensor, zero_point),
        .splits_sums = has_groups_within_sums(input, tensor, zero_point),
        .grid =
            needs_grid || dtype_is_integer(tensor->dtype) ? tensor_grid(tensor) : (struct grid){0},
    };

    traits->grid.largest += traits->zero_point;
    const struct grid scales = scale ? tensor_grid(scale) : tensor_grid_of_value(1);
    traits->grid.quantum *= scales.quantum;
    traits->grid.largest *= scales.largest;
    if (!zero_point || (dtype_is_integer(tensor->dtype) && dtype_is_integer(zero_point->dtype)))
        factor->grid = traits->grid;
    // A kernel may round a value that it has scaled by anything else.
    traits->grid.quantum *= scales.powers_of_two;
}

// Integer sums are exact, but kernels may take them to f32 before they correct for zero points.
// With s and w free of zero points, the raw sum is
//     sum(s w) + src_zp sum(w) + wei_zp sum(s) + K src_zp wei_zp,
// and |sum(x)| is at most sqrt(K) |x|, or 8 |x| for weights with random signs.
static struct error_model integer_model(const struct traits *left, const struct traits *right,
                                        double terms, bool structured) {
    const double any_signs = sqrt(terms);
    const double random_signs = structured ? any_signs : lesser(any_signs, 8);
    return (struct error_model){
        .value = 1,
        .left = right->zero_point * (left->is_weights ? random_signs : any_signs),
        .right = left->zero_point * (right->is_weights ? random_signs : any_signs),
        .constant = terms * left->zero_point * right->zero_point,
        .unit = 4 * ROUNDOFF,
        .exact_below = 0x1p24,
        .overflow_at = 0x1p31,
    };
}

// Gives a bound for floats the terms that the bound for integers has for its zero points.
static void allow_late_zero_points(struct error_model integers, struct error_model *model) {
    const double share = integers.unit / model->unit;
    model->left += share * integers.left;
    model->right += share * integers.right;
    model->constant += share * integers.constant;
}

// The number of steps that a kernel may fold into its accumulator: scales, bias and a first sum.
static int folded_steps(const struct epilogue *epilogue) {
    int count = 0;
    while (count < epilogue->count && epilogue->steps[count].stage < STAGE_POST_OP)
        count++;
    return count +
           (count < epilogue->count && epilogue->steps[count].function.algorithm == ALG_SUM);
}

// Whether every partial sum is exact in a type with this roundoff, in any order.
static bool sums_exactly(struct grid sum, const struct epilogue *epilogue, double roundoff) {
    for (int i = 0; i < folded_steps(epilogue); i++) {
        const struct step *step = &epilogue->steps[i];
        if (step->stage == STAGE_SCALE) {
            sum.quantum *= step->grid.powers_of_two ? step->grid.quantum : 0;
            sum.largest *= step->grid.largest;
        } else {
            const bool is_sum = step->function.algorithm == ALG_SUM;
            const struct grid factor = tensor_grid_of_value(is_sum ? step->function.alpha : 1);
            sum.quantum = lesser(sum.quantum, step->grid.quantum * factor.quantum);
            sum.largest += step->grid.largest * factor.largest;
        }
    }
    return sum.largest * roundoff < sum.quantum;
}

static int precision_of(enum dtype dtype) {
    return dtype_is_integer(dtype) ? 24 : dtype_info(dtype)->mantissa_bits + 1;
}

// The significant bits of the accumulator. The reference's own sums have 53, which takes one.
static int accumulator_bits(const struct problem *problem) {
    const enum dtype *dtypes = problem->dtypes;
    if (problem->accumulation == ACCUMULATE_F16)
        return 11;
    if (problem->accumulation == ACCUMULATE_RELAXED || problem->accumulation == ACCUMULATE_ANY)
        return (int)number_min(
            24, number_min(precision_of(dtypes[MAIN_SRC]), precision_of(dtypes[MAIN_DST])));
    return dtypes[MAIN_SRC] == DTYPE_F64 && problem->accumulation == ACCUMULATE_STRICT &&
                   !problem->declared.accumulator && !problem->declared.inputs
               ? 52
               : 24;
}

// The relative error with which a kernel may round each term's factors before it multiplies them.
// Generated data already has no more bits than --attr-fpmath keeps. Integer weights that are scaled
// to floats, or that their zero point makes too wide for bf16, are rounded to src's precision.
static double input_roundoff(const struct operands *operands, const struct traits *left,
                             const struct traits *right) {
    const struct traits *weights = left->is_weights ? left : right;
    const struct traits *source = left->is_weights ? right : left;
    const int bits = problem_fpmath_bits(operands->problem);
    const int kept = (int)number_min(bits, precision_of(source->dtype));
    if (!dtype_is_integer(source->dtype) && dtype_info(weights->dtype)->bits <= 8 &&
        dtype_info(source->dtype)->bits > 8 &&
        (weights->is_scaled || (weights->passes_8_bits && kept <= 8)))
        return ldexp(1, -kept);
    return operands->structured && bits < 24 ? ldexp(1, 2 - bits) : 0;
}

// Each of n truncations takes up to u |s| from the partial sum s on average, always toward zero.
// Partial sums of random terms average p / 2, give or take N / sqrt(12 K), and 2 N / sqrt(K) is
// seven such deviations. A kernel may start a new block at each tap.
static void allow_truncation(const struct contraction *contraction, int block, double terms,
                             struct error_model *model) {
    const double truncations =
        (double)(contraction_taps(contraction) * number_divide_up(contraction->depth, block));
    const double loss = truncations * ROUNDOFF / model->unit;
    model->value += loss / 2;
    model->norms += 2 * loss / sqrt(greater(terms, 1));
}

// docs/checking.md derives both bounds. `likely_unit` scales that for generated data.
static struct error_model float_model(const struct operands *operands, double terms,
                                      double roundoff, double likely_unit, double input_roundoff,
                                      struct epilogue *epilogue) {
    const bool structured = operands->structured;
    const double root = sqrt(terms);
    const double unit = roundoff * (structured ? 2 * greater(terms, 4) : likely_unit);
    for (int i = 0; i < folded_steps(epilogue); i++) {
        struct step *step = &epilogue->steps[i];
        if (step->stage != STAGE_SCALE)
            step->operand_error = greater(step->operand_error, structured ? unit : unit * root);
    }
    // Rounding errors of random terms mostly cancel.
    const double inputs = input_roundoff * (structured ? 2 : lesser(2, 4 / greater(root, 1)));
    return (struct error_model){.norms = 1 + inputs / unit,
                                .value = structured ? 0 : root,
                                .unit = unit,
                                .overflow_at = (double)INFINITY};
}

// Whether a declared accumulator holds every partial sum. It may start with the bias or the old
// dst, unless the sum has yet to be scaled.
static bool fits_accumulator(const struct operands *operands, struct grid sum, double terms,
                             const struct epilogue *epilogue) {
    const struct accumulator accumulator = declaration_accumulator(operands->problem);
    if (operands->parts && terms > 0)
        sum.largest *= product_likely_reach(terms / operands->parts) / terms;
    return sum.quantum >= 2 * accumulator.least && sum.largest < accumulator.highest &&
           (epilogue_find_stage(epilogue, STAGE_SCALE) >= 0
                ? sum.largest * accumulator.roundoff < sum.quantum
                : sums_exactly(sum, epilogue, accumulator.roundoff));
}

// docs/plugin-arithmetic.md derives this bound.
static struct error_model narrow_model(const struct operands *operands, double terms,
                                       double input_roundoff, struct epilogue *epilogue) {
    const struct accumulator accumulator = declaration_accumulator(operands->problem);
    const double roundoff =
        greater(accumulator.roundoff, ldexp(1, -accumulator_bits(operands->problem)));
    struct error_model model =
        operands->has_single_terms
            ? (struct error_model){.value = 1, .unit = 2 * roundoff}
            : float_model(operands, terms, roundoff, 4, input_roundoff, epilogue);
    const bool is_random = !operands->structured && !operands->has_single_terms;
    model.constant = 2 * terms * accumulator.least / model.unit;
    model.overflow_at = accumulator.highest * (is_random ? greater(sqrt(terms) / 7, 1) : 1);
    return model;
}

static void bound_errors(struct contraction *contraction, const struct traits *left,
                         const struct traits *right, const struct operands *operands,
                         struct reference *reference) {
    const struct problem *problem = operands->problem;
    const double roundoff = input_roundoff(operands, left, right);
    const double terms = (double)reference->terms;
    const struct grid sum = {left->grid.quantum * right->grid.quantum,
                             terms * left->grid.largest * right->grid.largest, false};
    // A kernel may scale each group's integer sum, and add the results as floats.
    const bool adds_floats =
        (left->splits_sums || right->splits_sums) && (left->is_scaled || right->is_scaled);
    const bool are_integers = left->is_integer && right->is_integer;
    // A plug-in may scale its integers before it multiplies them, which is f32 arithmetic too.
    const bool may_dequantize =
        problem->declared.accumulator == DTYPE_F32 ||
        (problem->declared.is_of_plugin && (left->is_scaled || right->is_scaled));
    if (are_integers && !adds_floats && !may_dequantize &&
        problem->accumulation != ACCUMULATE_F32 && problem->accumulation != ACCUMULATE_F16) {
        contraction->model = integer_model(left, right, terms, operands->structured);
        reference->quantum = 1;
    } else if (declaration_narrows_sums(problem) && !are_integers &&
               !fits_accumulator(operands, sum, terms, &reference->epilogue)) {
        contraction->model = narrow_model(operands, terms, roundoff, &reference->epilogue);
    } else if (operands->has_single_terms) {
        contraction->model = (struct error_model){.overflow_at = (double)INFINITY};
    } else if (accumulator_bits(problem) >= 24 &&
               (roundoff == 0 ||
                !(operands->structured || left->passes_8_bits || right->passes_8_bits)) &&
               sums_exactly(sum, &reference->epilogue, ROUNDOFF)) {
        contraction->model = (struct error_model){.overflow_at = (double)INFINITY};
        reference->quantum = sum.quantum;
    } else {
        contraction->model = float_model(operands, terms, ldexp(1, -accumulator_bits(problem)), 8,
                                         roundoff, &reference->epilogue);
        if (are_integers && may_dequantize)
            allow_late_zero_points(integer_model(left, right, terms, operands->structured),
                                   &contraction->model);
        // The worst-case bound for structured data covers any rounding.
        if (operands->truncated_block && !operands->structured)
            allow_truncation(contraction, operands->truncated_block, terms, &contraction->model);
    }
    epilogue_settle(&reference->epilogue, reference->quantum);
}

bool product_build(const struct product *product, const struct operands *operands,
                   struct reference *reference) {
    struct contraction *contraction =
        reference_start(reference, &contraction_type, sizeof *contraction,
                        operands_require(operands, product->output));
    *contraction = product->contraction;
    reference->terms = contraction->depth * contraction_taps(contraction);

    struct epilogue *epilogue = &reference->epilogue;
    struct traits left;
    struct traits right;
    bind_factor(&product->left, operands, true, epilogue, &contraction->left, &left);
    // Finding a grid may read a whole tensor, and is of no use unless both factors have one.
    bind_factor(&product->right, operands,
                contraction->left.grid.quantum > 0 || left.grid.quantum > 0, epilogue,
                &contraction->right, &right);
    const struct encoding *encodings = operands->problem->encodings;
    const bool is_sparse = encodings[MAIN_SRC].kind || encodings[MAIN_WEI].kind;
    // A window reads each value many times, and sparse terms read the tensors themselves.
    if ((is_sparse || contraction_taps(contraction) > 1) &&
        !(factor_settle(&contraction->left) && factor_settle(&contraction->right))) {
        reference_free(reference);
        return false;
    }
    if (is_sparse)
        contraction->sparse_terms = sparse_terms_list(contraction, encodings[MAIN_SRC].kind);
    const struct tensor *bias = operands_get(operands, PORT_BIAS, 0);
    if (bias)
        epilogue_add_bias(epilogue, bias, &product->bias_view);
    epilogue_add_attributes(epilogue, operands);
    // The gradient of a bias lacks the factor that was thinned.
    struct operands summed = *operands;
    summed.parts =
        product->left.is_ones || product->right.is_ones ? operands->parts > 0 : operands->parts;
    bound_errors(contraction, &left, &right, &summed, reference);
    return true;
}
