// Inner product: a convolution whose window is the whole of src.
#include "data/edges.h"
#include "data/products.h"
#include "data/ties.h"
#include "ops/common/changes.h"
#include "ops/common/descriptions.h"
#include "ops/common/live_share.h"
#include "ops/conv/random.h"
#include "ops/conv/sliding.h"
#include "problem/framework.h"
#include "ref/references.h"

// The convolution's contraction would do, but its outputs are not adjacent. As a product of two
// matrices they are, which the fast path needs.
static void flatten(const struct operands *operands, struct product *product) {
    const struct window *window = &operands->problem->window;
    const struct shape src = window_input_shape(window);
    const int64_t images = window->minibatch;
    const int64_t inputs = shape_count_between(&src, 1, src.rank);
    const int64_t outputs = window->output_channels;
    if (port_is(product->output, PORT_DIFF_BIAS))
        return;
    if (port_is(product->output, PORT_DIFF_WEI)) {
        product->contraction = contraction_of_matrices(outputs, inputs, images);
        product->contraction.left = (struct factor){.free_stride = 1, .depth_stride = outputs};
        return;
    }
    const struct product_input weights = product->left;
    product->left = product->right;
    product->right = weights;
    if (port_is(product->output, PORT_DIFF_SRC)) {
        product->contraction = contraction_of_matrices(images, inputs, outputs);
    } else {
        product->contraction = contraction_of_matrices(images, outputs, inputs);
        product->contraction.right = (struct factor){.depth_stride = 1, .slide_stride = inputs};
    }
}

static bool reference(const struct operands *operands, struct references *references) {
    return sliding_reference(operands, references, flatten);
}

static unsigned quantizable(UNUSED const struct problem *problem) {
    return QUANTIZES_SRC_AND_WEIGHTS;
}

static const struct port ports[] = {
    SLIDING_PORTS,
    {0},
};

static const struct op_option options[] = {
    {OPTION_DIR},  {OPTION_DT},   {OPTION_BIAS_DT}, {OPTION_STAG},     {OPTION_WTAG},
    {OPTION_DTAG}, OP_ATTRIBUTES, {OPTION_MB},      FRAMEWORK_OPTIONS, {OPTION_NONE},
};

const struct op ip_op = {
    .name = "ip",
    .summary = "inner product",
    .example = "mb8ic2048oc1000",
    .csv_columns = "%dir%,%sdt%,%stag%,%wtag%,%dtag%",
    .ports = ports,
    .options = options,
    .syntax = &syntax_window,
    .window_kind = WINDOW_WHOLE,
    .has_implied_bias = true,
    .declare = sliding_declare,
    .describe = describe_matrices,
    .operations = sliding_operations,
    .summation = sliding_summation,
    .quantizable = quantizable,
    .name_axes = sliding_name_axes,
    .choose_data = products_choose_data,
    .choose_ties = ties_aim_products,
    .choose_edges = edges_choose_products,
    .random_case = ip_random_case,
    .reference = reference,
    .log_names = {"inner_product"},
    .live_share = live_share_of_sums,
    .from_log = sliding_from_log,
    .suggest = changes_of_window,
};
