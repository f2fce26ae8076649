#include "ops/conv/sliding.h"

#include "base/number.h"
#include "ops/common/axes.h"

static bool computes_weights(const struct problem *problem) {
    return problem->direction == BWD_W || problem->direction == BWD_WB;
}

// What the depthwise post-op adds. The convolution's own result becomes the intermediate tensor.
static bool declare_depthwise(const struct problem *problem, const struct post_op *depthwise,
                              struct signature *signature, struct error *error) {
    const struct window *window = &problem->window;
    if (window->rank != 2)
        return FAIL(error, "the dw post-op needs a 2-D convolution");
    struct shape dst = window_output_shape(window);
    for (int axis = 2; axis < dst.rank; axis++)
        dst.dims[axis] = number_divide_up(dst.dims[axis], depthwise->stride);
    signature_add(signature, PORT_DST, USE_WRITTEN, depthwise->dtype, &dst);
    const struct shape wei = {
        5, {window->output_channels, 1, 1, depthwise->kernel, depthwise->kernel}};
    if (!shape_is_addressable(&wei))
        return FAIL(error, "the dw post-op's weights have too many elements to address");
    signature_add(signature, PORT_DW_WEI, USE_READ, problem->dtypes[MAIN_WEI], &wei);
    if (problem_bias_dtype(problem))
        signature_add(signature, PORT_DW_BIAS, USE_READ, problem_bias_dtype(problem),
                      &(struct shape){1, {window->output_channels}});
    return true;
}

bool sliding_declare(const struct problem *problem, struct signature *signature,
                     struct error *error) {
    const enum window_kind kind = problem->op->window_kind;
    const struct window *window = &problem->window;
    const bool forward = problem_is_forward(problem);
    const int fused = forward && kind == WINDOW_CONVOLUTION
                          ? post_ops_find(&problem->post_ops, ALG_DEPTHWISE)
                          : -1;
    if (problem->direction == BWD_DW)
        return FAIL(error, "--%s has no direction BWD_DW; use BWD_D, BWD_W or BWD_WB",
                    problem->op->name);
    if (!window_check(window, kind, error))
        return false;
    const struct shape src = window_input_shape(window);
    const struct shape wei = window_weights_shape(window);
    struct shape dst = window_output_shape(window);
    if (kind == WINDOW_WHOLE)
        dst = (struct shape){2, {dst.dims[0], dst.dims[1]}};
    const bool finds_src = problem->direction == BWD_D;
    const bool finds_weights = computes_weights(problem);
    const char *dst_port = fused >= 0 ? PORT_INTERMEDIATE : forward ? PORT_DST : PORT_DIFF_DST;
    if (!signature_add_main(signature, problem, finds_src ? PORT_DIFF_SRC : PORT_SRC,
                            finds_src ? USE_WRITTEN : USE_READ, MAIN_SRC, &src, error) ||
        !signature_add_main(signature, problem, finds_weights ? PORT_DIFF_WEI : PORT_WEI,
                            finds_weights ? USE_WRITTEN : USE_READ, MAIN_WEI, &wei, error) ||
        !signature_add_main(signature, problem, dst_port,
                            forward && fused < 0 ? USE_WRITTEN : USE_READ, MAIN_DST, &dst, error) ||
        (fused >= 0 && !declare_depthwise(problem, &problem->post_ops.at[fused], signature, error)))
        return false;
    if (problem_bias_dtype(problem) && problem->direction != BWD_D)
        signature_add(signature, forward ? PORT_BIAS : PORT_DIFF_BIAS,
                      forward ? USE_READ : USE_WRITTEN, problem_bias_dtype(problem),
                      &(struct shape){1, {window->output_channels}});

    struct policy_masks masks = signature_plain_masks();
    masks.per_oc[QUANTIZED_WEI] = window->groups ? 3 : 1;
    masks.per_ocic[QUANTIZED_WEI] = window->groups ? 6 : 3;
    masks.per_oc[QUANTIZED_DW_WEI] = 3;
    return signature_add_attributes(signature, problem, &masks, error);
}

// The sizes of src or dst, for one group.
struct side {
    int64_t channels, positions;
    bool is_slid_over; // rather than one element for each place of the window
};

struct sizes {
    int64_t groups, images, taps;
    struct side src, dst;
};

static struct sizes sizes_of(const struct window *window, enum window_kind kind) {
    const int64_t groups = number_max(window->groups, 1);
    struct sizes sizes = {groups,
                          window->minibatch,
                          1,
                          {window->input_channels / groups, 1, kind != WINDOW_TRANSPOSED},
                          {window->output_channels / groups, 1, kind == WINDOW_TRANSPOSED}};
    for (int i = 0; i < SPATIAL_AXES; i++) {
        sizes.taps *= window->axes[i].kernel;
        sizes.src.positions *= window->axes[i].input;
        sizes.dst.positions *= window->axes[i].output;
    }
    return sizes;
}

double sliding_operations(const struct problem *problem) {
    const enum window_kind kind = problem->op->window_kind;
    const struct sizes sizes = sizes_of(&problem->window, kind);
    return 2 * (double)sizes.images * (double)problem->window.output_channels *
           (double)sizes.src.channels * window_taps_inside(&problem->window, kind);
}

struct summation sliding_summation(const struct problem *problem) {
    const enum window_kind kind = problem->op->window_kind;
    const struct sizes sizes = sizes_of(&problem->window, kind);
    const double inside = window_taps_inside(&problem->window, kind);
    if (computes_weights(problem))
        return (struct summation){PORT_SRC, PORT_DIFF_DST,
                                  (double)sizes.images * inside / (double)sizes.taps,
                                  .source_axis = 0};
    if (problem->direction == BWD_D)
        return (struct summation){PORT_DIFF_DST,
                                  PORT_WEI,
                                  (double)sizes.dst.channels * inside / (double)sizes.src.positions,
                                  sizes.dst.channels,
                                  sizes.src.channels * sizes.taps,
                                  1,
                                  1};
    return (struct summation){PORT_SRC,
                              PORT_WEI,
                              (double)sizes.src.channels * inside / (double)sizes.dst.positions,
                              sizes.src.channels * sizes.taps,
                              1,
                              1,
                              1};
}

void sliding_name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    op_name_image_axes(output, names);
    if (argument_is(output, PORT_DIFF_BIAS))
        names[0] = "channel";
    // With groups the first three are group, output and input, which the rank alone does not tell.
    if (argument_is(output, PORT_DIFF_WEI))
        op_name_axes_by_place(output, names);
}

// A tensor of images as a factor. Its channels are either summed over or free.
static struct factor images_factor(const struct sizes *sizes, struct side side,
                                   bool sums_channels) {
    const int64_t image = sizes->groups * side.channels * side.positions;
    return (struct factor){
        .batch_strides = {side.channels * side.positions},
        .free_stride = sums_channels ? image : side.positions,
        .depth_stride = sums_channels ? side.positions : image,
        .slide_stride = 1,
    };
}

// Along each axis: slid-over = place * stride + tap * dilation - padding. The output is one of the
// three, and of the other two the right factor is the one that is solved for.
enum unknown { FINDS_PLACES, FINDS_SLID_OVER, FINDS_TAPS };

static void set_slides(const struct window *window, enum window_kind kind, enum unknown unknown,
                       struct slide *slides) {
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const struct window_axis *axis = &window->axes[i];
        const int64_t places = kind == WINDOW_TRANSPOSED ? axis->input : axis->output;
        const int64_t size = kind == WINDOW_TRANSPOSED ? axis->output : axis->input;
        const int64_t spacing = axis->dilation + 1;
        if (unknown == FINDS_PLACES)
            slides[i] = (struct slide){places,  axis->kernel,   size, axis->stride,
                                       spacing, -axis->padding, 1};
        else if (unknown == FINDS_SLID_OVER)
            slides[i] = (struct slide){size,     axis->kernel,  places,      1,
                                       -spacing, axis->padding, axis->stride};
        else
            slides[i] = (struct slide){axis->kernel, places,         size, spacing,
                                       axis->stride, -axis->padding, 1};
    }
}

// Dst from src, or the gradient of src from that of dst.
static void describe_images(const struct window *window, enum window_kind kind, bool forward,
                            struct product *product) {
    const struct sizes sizes = sizes_of(window, kind);
    const struct side from = forward ? sizes.src : sizes.dst;
    const struct side to = forward ? sizes.dst : sizes.src;
    const int64_t filter = sizes.src.channels * sizes.taps;
    product->contraction = (struct contraction){
        .left = {.batch_strides = {sizes.dst.channels * filter},
                 .free_stride = forward ? filter : sizes.taps,
                 .depth_stride = forward ? sizes.taps : filter},
        .right = images_factor(&sizes, from, true),
        .batch = {1, {sizes.groups}},
        .rows = to.channels,
        .columns = sizes.images,
        .depth = from.channels,
        .batch_stride = to.channels * to.positions,
        .row_stride = to.positions,
        .column_stride = sizes.groups * to.channels * to.positions,
    };
    set_slides(window, kind, to.is_slid_over ? FINDS_SLID_OVER : FINDS_PLACES,
               product->contraction.slides);
    product->left.port = PORT_WEI;
    product->right.port = forward ? PORT_SRC : PORT_DIFF_DST;
    if (forward) {
        product->left.output_axis[0] = 1;
        product->left.output_axis[window->groups > 0] = 1;
        product->right.output_axis[0] = 0;
    }
}

static void describe_weights(const struct window *window, enum window_kind kind,
                             struct product *product) {
    const struct sizes sizes = sizes_of(window, kind);
    const bool transposed = kind == WINDOW_TRANSPOSED;
    const struct side places = transposed ? sizes.src : sizes.dst;
    const struct side slid_over = transposed ? sizes.dst : sizes.src;
    const int64_t filter = sizes.src.channels * sizes.taps;
    product->contraction = (struct contraction){
        .left = images_factor(&sizes, places, false),
        .right = images_factor(&sizes, slid_over, false),
        .batch = {1, {sizes.groups}},
        .rows = places.channels,
        .columns = slid_over.channels,
        .depth = sizes.images,
        .batch_stride = sizes.dst.channels * filter,
        .row_stride = transposed ? sizes.taps : filter,
        .column_stride = transposed ? filter : sizes.taps,
    };
    set_slides(window, kind, FINDS_TAPS, product->contraction.slides);
    product->left.port = transposed ? PORT_SRC : PORT_DIFF_DST;
    product->right.port = transposed ? PORT_DIFF_DST : PORT_SRC;
}

// The gradient of the bias is that of dst times ones.
static void describe_bias(const struct window *window, enum window_kind kind,
                          struct product *product) {
    const struct sizes sizes = sizes_of(window, kind);
    product->contraction = (struct contraction){
        .left = images_factor(&sizes, sizes.dst, false),
        .rows = window->output_channels,
        .columns = 1,
        .depth = sizes.images,
        .slides = {contraction_plain_slide(1),
                   contraction_plain_slide(1),
                   {1, sizes.dst.positions, 1, 0, 0, 0, 1}},
        .batch_stride = window->output_channels,
        .row_stride = 1,
        .column_stride = 1,
    };
    product->left.port = PORT_DIFF_DST;
    product->right.is_ones = true;
}

struct product sliding_product(const struct operands *operands, const char *output) {
    const enum window_kind kind = operands->problem->op->window_kind;
    const struct window *window = &operands->problem->window;
    struct product product = {.output = output};
    for (int axis = 0; axis < MAX_RANK; axis++)
        product.left.output_axis[axis] = product.right.output_axis[axis] = -1;
    product.bias_view = shape_masked(&operands_require(operands, output)->shape, 2);
    if (port_is(output, PORT_DIFF_WEI))
        describe_weights(window, kind, &product);
    else if (port_is(output, PORT_DIFF_BIAS))
        describe_bias(window, kind, &product);
    else
        describe_images(window, kind, !port_is(output, PORT_DIFF_SRC), &product);
    return product;
}

bool sliding_reference(const struct operands *operands, struct references *references,
                       void (*adapt)(const struct operands *operands, struct product *product)) {
    const struct signature *signature = operands->signature;
    for (int i = 0; i < signature->count; i++) {
        const char *port = signature->at[i].port->name;
        if (!signature->at[i].is_output || argument_is_side_output(&signature->at[i]))
            continue;
        struct product product = sliding_product(operands, port);
        if (adapt)
            adapt(operands, &product);
        if (!product_build(&product, operands, references_add(references, port, 0)))
            return false;
    }
    return true;
}

// FWD_B and BWD_WB are the usual spelling of an f32 bias in training.
static void fold_bias_into_direction(struct problem *problem) {
    if (problem->bias_dtype != DTYPE_F32 || problem->direction == FWD_I ||
        problem->dtypes[MAIN_WEI] == DTYPE_F64)
        return;
    problem->direction = problem->direction == FWD_D ? FWD_B : BWD_WB;
    problem->bias_dtype = DTYPE_UNDEF;
}

bool sliding_from_log(struct translation *work) {
    struct problem *problem = &work->problem;
    work->has_channels_first = true;
    if (!translation_find_product(work) || !translation_set_sizes(work))
        return false;
    // Before a fused depthwise convolution, this is the first one's result.
    if (tensors_find(&work->tensors, "src_fused", 0))
        translation_find(work, MAIN_DST, "src_fused", 0);
    // Old versions print an inner product's src as a matrix.
    const bool is_flattened =
        problem->window.rank == 0 && strcspn(work->main[MAIN_SRC]->tag, "0123456789") > 2;
    if (is_flattened)
        translation_assume(work, ASSUMED_FLAT);
    if (!translation_take_product(work, is_flattened) || !translation_set_direction(work))
        return false;
    if (problem->direction == BWD_D)
        problem->bias_dtype = DTYPE_UNDEF;
    fold_bias_into_direction(problem);
    return true;
}
