// Convolution, and deconvolution, in which src and dst change places under the window.
#include "data/epilogue.h"
#include "data/products.h"
#include "ops/conv/depthwise.h"
#include "ops/conv/random.h"
#include "ops/conv/sliding.h"
#include "problem/framework.h"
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
    {OPTION_WTAG}, {OPTION_DTAG}, {OPTION_STRIDES},  {OPTION_CONVOLUTION_ALG},
    OP_ATTRIBUTES, {OPTION_MB},   FRAMEWORK_OPTIONS, {OPTION_NONE},
};

static const char csv_columns[] = "%dir%,%sdt%,%stag%,%wtag%,%dtag%,%alg%";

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
    .operations = sliding_operations,
    .summation = sliding_summation,
    .name_axes = sliding_name_axes,
    .choose_data = choose_data,
    .random_case = conv_random_case,
    .random_gradient = conv_random_gradient,
    .reference = reference,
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
    .operations = sliding_operations,
    .summation = sliding_summation,
    .name_axes = sliding_name_axes,
    .choose_data = choose_data,
    .random_case = deconv_random_case,
    .reference = reference,
};
