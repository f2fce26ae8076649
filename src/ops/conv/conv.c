// Convolution, and deconvolution, in which src and dst change places under the window.
#include "ops/conv/conv.h"

#include "data/edges.h"
#include "data/epilogue.h"
#include "data/products.h"
#include "data/ties.h"
#include "ops/common/changes.h"
#include "ops/common/descriptions.h"
#include "ops/common/live_share.h"
#include "ops/common/window_work.h"
#include "ops/conv/depthwise.h"
#include "ops/conv/random.h"
#include "ops/conv/sliding.h"
#include "problem/editor.h"
#include "problem/framework.h"
#include "problem/option_types.h"
#include "ref/propagation.h"
#include "ref/references.h"

static bool reference(const struct operands *operands, struct references *references) {
    if (!operands_get(operands, PORT_INTERMEDIATE, 0))
        return sliding_reference(operands, references, NULL);
    const struct product first = sliding_product(operands, PORT_INTERMEDIATE);
    return depthwise_build(&first, operands, references_add(references, PORT_DST, 0));
}

static void choose_data(const struct datagen *datagen) {
    const double deviation = datagen_epilogue(datagen, products_choose_factors(datagen));
    if (datagen_rule(datagen, PORT_INTERMEDIATE, 0))
        depthwise_choose_data(datagen, deviation);
}

static void choose_ties(const struct datagen *datagen) {
    if (!datagen_rule(datagen, PORT_INTERMEDIATE, 0))
        ties_aim_products(datagen);
}

// Winograd's transforms add up neighbours, so that a huge one would drown the rest.
static void choose_edges(const struct datagen *datagen) {
    if (!datagen_rule(datagen, PORT_INTERMEDIATE, 0) &&
        conv_params(datagen->problem)->algorithm == CONVOLUTION_DIRECT)
        edges_choose_products(datagen);
}

static double live_share(const struct problem *problem, const struct signature *signature,
                         const struct argument *output) {
    return live_share_of_window(problem, signature, output, false);
}

// The log has the sizes of a fused depthwise convolution's output, or of the input, in place of
// the first convolution's.
static void restore_fused_sizes(struct problem *problem) {
    struct window *window = &problem->window;
    for (int64_t i = SPATIAL_AXES - window->rank; i < SPATIAL_AXES; i++) {
        struct window_axis *axis = &window->axes[i];
        const int64_t room = axis->input + 2 * axis->padding - window_reach(axis);
        axis->output = room < 0 ? axis->output : room / axis->stride + 1;
    }
}

static bool from_log(struct translation *work) {
    const char *attributes = work->record->fields[FIELD_ATTRIBUTES];
    const struct auxiliary name = translation_auxiliary(work, "alg:");
    if (!sliding_from_log(work))
        return false;
    if (strstr(attributes, "dw:k") || strstr(attributes, "dw_k"))
        restore_fused_sizes(&work->problem);
    return translation_set(work, "alg", name.text + (text_starts_with(name.text, "de") ? 2 : 0));
}

static void suggest(struct editor *editor) {
    editor_offer_option(editor, "alg", "direct", EFFECT_NONE, "the direct algorithm");
    changes_of_window(editor);
}

static unsigned quantizable(UNUSED const struct problem *problem) {
    return QUANTIZES_SRC_AND_WEIGHTS | QUANTIZES_WITH_ZERO_POINTS;
}

static const char *const convolution_algorithms[] = {
    "direct", "wino", "auto", "convolution_direct", "convolution_winograd", "convolution_auto",
};

static const struct option algorithm_option = {"alg",
                                               NULL,
                                               "ALG",
                                               "direct, wino or auto",
                                               "direct",
                                               SCOPE_PROBLEM,
                                               true,
                                               PARAMS_FIELD(choice, conv_params, algorithm),
                                               OPTION_CHOICES(convolution_algorithms),
                                               .most = 3,
                                               .after = OPTION_STRIDES};

static const struct port conv_ports[] = {
    SLIDING_PORTS,
    {PORT_INTERMEDIATE, "the result before a dw post-op", PORT_HAS_NO_BUFFER},
    {PORT_DW_WEI, "the weights of a dw post-op"},
    {PORT_DW_BIAS, "the bias of a dw post-op"},
    {0},
};

static const struct port deconv_ports[] = {SLIDING_PORTS, {0}};

static const struct op_option options[] = {
    {OPTION_DIR},  {OPTION_DT},   {OPTION_BIAS_DT},  {OPTION_STAG},
    {OPTION_WTAG}, {OPTION_DTAG}, {OPTION_STRIDES},  {.own = &algorithm_option},
    OP_ATTRIBUTES, {OPTION_MB},   FRAMEWORK_OPTIONS, {OPTION_NONE},
};

static const char csv_columns[] = "%dir%,%sdt%,%stag%,%wtag%,%dtag%,%alg%";

// A depthwise post-op whose stride skips results makes them needless too. What Winograd's algorithm
// saves depends on the kernel's tiles.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    const int at = post_ops_find(&problem->post_ops, ALG_DEPTHWISE);
    window_work_trim(problem, signature, work);
    work->is_unknown |=
        conv_params(problem)->algorithm == CONVOLUTION_WINOGRAD ||
        (at >= 0 && problem->post_ops.at[at].stride > problem->post_ops.at[at].kernel);
}

const struct op conv_op = {
    .name = "conv",
    .summary = "convolution, 1-D to 3-D",
    .example = "mb2ic16ih14oc32oh14kh3ph1",
    .csv_columns = csv_columns,
    .ports = conv_ports,
    .options = options,
    .syntax = &syntax_window,
    .window_kind = WINDOW_CONVOLUTION,
    .has_implied_bias = true,
    .declare = sliding_declare,
    .describe = describe_window,
    .from_node = conv_from_node,
    .operations = sliding_operations,
    .summation = sliding_summation,
    .quantizable = quantizable,
    .name_axes = sliding_name_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = conv_random_case,
    .random_gradient = conv_random_gradient,
    .extra_random_shares = 3,
    .reference = reference,
    .propagate = propagate_products,
    .params = PARAMS(conv_params),
    .log_names = {"convolution"},
    .live_share = live_share,
    .from_log = from_log,
    .suggest = suggest,
    .trim_work = trim_work,
};

const struct op deconv_op = {
    .name = "deconv",
    .summary = "transposed convolution",
    .example = "mb2ic16ih7oc8oh14kh4sh2ph1",
    .csv_columns = csv_columns,
    .ports = deconv_ports,
    .options = options,
    .syntax = &syntax_window,
    .window_kind = WINDOW_TRANSPOSED,
    .has_implied_bias = true,
    .declare = sliding_declare,
    .describe = describe_window,
    .from_node = conv_from_node,
    .operations = sliding_operations,
    .summation = sliding_summation,
    .quantizable = quantizable,
    .name_axes = sliding_name_axes,
    .choose_data = choose_data,
    .choose_ties = choose_ties,
    .choose_edges = choose_edges,
    .random_case = deconv_random_case,
    .extra_random_shares = 1,
    .reference = reference,
    .propagate = propagate_products,
    .params = PARAMS(conv_params),
    .log_names = {"deconvolution"},
    .live_share = live_share,
    .from_log = from_log,
    .suggest = suggest,
    .trim_work = trim_work,
};
