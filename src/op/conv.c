// Convolution: dst[n, g oc, o] = sum of wei[g, oc, ic, k] * src[n, g ic, o stride + k dilation -
// pad].
#include "base/number.h"
#include "op/op.h"
#include "ref/product.h"

static bool parse_sizes(char *text, struct problem *problem, struct error *error) {
    return window_parse(text, WINDOW_CONVOLUTION, &problem->window, error);
}

static void print_sizes(struct text *text, const struct problem *problem) {
    window_print(text, WINDOW_CONVOLUTION, &problem->window);
}

static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    return window_get_sizes(&problem->window, WINDOW_CONVOLUTION, sizes);
}

static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    window_set_sizes(&problem->window, WINDOW_CONVOLUTION, sizes);
}

static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    const struct window *window = &problem->window;
    if (!window_check(window, WINDOW_CONVOLUTION, error))
        return false;
    const struct shape src = window_input_shape(window);
    const struct shape wei = window_weights_shape(window);
    const struct shape dst = window_output_shape(window);
    if (!signature_add_main(signature, problem, ROLE_SRC, MAIN_SRC, &src, error) ||
        !signature_add_main(signature, problem, ROLE_WEI, MAIN_WEI, &wei, error) ||
        !signature_add_main(signature, problem, ROLE_DST, MAIN_DST, &dst, error))
        return false;
    if (problem_bias_dtype(problem))
        signature_add(signature, ROLE_BIAS, problem_bias_dtype(problem),
                      &(struct shape){1, {window->output_channels}});

    const struct policy_masks masks = {
        .per_oc =
            {[QUANTIZED_SRC] = 2, [QUANTIZED_DST] = 2, [QUANTIZED_WEI] = window->groups ? 3 : 1},
        .per_ocic =
            {[QUANTIZED_SRC] = 3, [QUANTIZED_DST] = 3, [QUANTIZED_WEI] = window->groups ? 6 : 3},
    };
    return signature_add_attributes(signature, problem, &masks, error);
}

static int64_t group_inputs(const struct window *window) {
    return window->input_channels / number_max(window->groups, 1);
}

static double operations(const struct problem *problem) {
    const struct window *window = &problem->window;
    return 2 * (double)window->minibatch * (double)window->output_channels *
           (double)group_inputs(window) * window_taps_inside(window, WINDOW_CONVOLUTION);
}

static struct summation summation(const struct problem *problem) {
    const struct window *window = &problem->window;
    const struct window_axis *axes = window->axes;
    const int64_t positions = axes[0].output * axes[1].output * axes[2].output;
    return (struct summation){
        .terms = (double)group_inputs(window) * window_taps_inside(window, WINDOW_CONVOLUTION) /
                 (double)positions,
        .length = group_inputs(window) * axes[0].kernel * axes[1].kernel * axes[2].kernel,
        .stride = 1,
        .channel_axis = 1,
        .source_axis = 1,
    };
}

static bool reference(const struct operands *operands, enum role output,
                      struct reference *reference) {
    const struct window *window = &operands->problem->window;
    const int64_t groups = number_max(window->groups, 1);
    struct product product = {.output = output, .left.role = ROLE_WEI, .right.role = ROLE_SRC};
    struct contraction *contraction = &product.contraction;
    int64_t inputs = 1;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &window->axes[i];
        contraction->slides[i] = (struct slide){axis->output,
                                                axis->kernel,
                                                axis->input,
                                                axis->stride,
                                                axis->dilation + 1,
                                                -axis->padding,
                                                1};
        inputs *= axis->input;
    }
    const int64_t taps = contraction_taps(contraction);
    contraction->batch = (struct shape){1, {groups}};
    contraction->rows = window->output_channels / groups;
    contraction->columns = window->minibatch;
    contraction->depth = group_inputs(window);
    contraction->row_stride = contraction_positions(contraction);
    contraction->batch_stride = contraction->rows * contraction->row_stride;
    contraction->column_stride = groups * contraction->batch_stride;
    contraction->left = (struct factor){
        .batch_strides = {contraction->rows * contraction->depth * taps},
        .free_stride = contraction->depth * taps,
        .depth_stride = taps,
    };
    contraction->right = (struct factor){
        .batch_strides = {contraction->depth * inputs},
        .free_stride = window->input_channels * inputs,
        .depth_stride = inputs,
        .slide_stride = 1,
    };
    for (int axis = 0; axis < MAX_RANK; axis++) {
        product.left.output_axis[axis] = axis <= (window->groups > 0) ? 1 : -1;
        product.right.output_axis[axis] = axis == 0 ? 0 : -1;
    }
    product.bias_view = shape_masked(&operands_require(operands, output)->shape, 2);
    return product_build(&product, operands, reference);
}

static const struct driver_option options[] = {
    {OPTION_DIR, NULL},     {OPTION_DT, NULL},
    {OPTION_BIAS_DT, NULL}, {OPTION_STAG, NULL},
    {OPTION_WTAG, NULL},    {OPTION_DTAG, NULL},
    {OPTION_STRIDES, NULL}, {OPTION_CONVOLUTION_ALG, NULL},
    DRIVER_ATTRIBUTES,      {OPTION_MB, NULL},
    {OPTION_NONE, NULL},
};

const struct op conv_op = {
    .driver =
        {
            .name = "conv",
            .summary = "convolution, 1-D to 3-D",
            .example = "mb2ic16ih14oc32oh14kh3ph1",
            .csv_columns = "%dir%,%sdt%,%stag%,%wtag%,%dtag%,%alg%",
            .options = options,
            .parse_sizes = parse_sizes,
            .print_sizes = print_sizes,
            .get_sizes = get_sizes,
            .set_sizes = set_sizes,
        },
    .declare = declare,
    .operations = operations,
    .summation = summation,
    .name_axes = op_name_image_axes,
    .reference = reference,
};
