// What a plug-in is told of a network, beside its options and tensors.
#include "problem/description.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ops/rnn/rnn.h"

// One scale for all columns of the weights, or one for each.
static void add_scales(const struct problem *problem, const char *name, enum rnn_tensor weights,
                       int64_t count, struct description *description) {
    double *scales = memory_new((size_t)count + 1, sizeof *scales);
    for (int64_t i = 0; i < count; i++)
        scales[i] = rnn_weights_scale(problem, weights, i);
    description_add_numbers(description, name, scales, (int)count);
    free(scales);
}

// --l and --t have become part of the descriptor, and are 0.
static void restate_size(struct description *description, const char *name, int64_t size) {
    char text[24];
    text_format(text, sizeof text, "%" PRId64, size);
    description_restate(description, name, text, FEATURE_ABSENT);
}

void rnn_describe(const struct problem *problem, UNUSED const struct signature *signature,
                  struct description *description) {
    const struct rnn_params *params = rnn_params(problem);
    const struct rnn_sizes n = rnn_sizes(problem);
    const struct rnn_quantization data = rnn_data_quantization(problem);
    const bool is_int8 = rnn_types(problem)->weights == DTYPE_S8;
    const bool scales_projection = is_int8 && params->has_projection;
    description_add_number(description, "data_scale", data.scale);
    description_add_number(description, "data_shift", data.shift);
    add_scales(problem, "wei_scales", RNN_WEI_LAYER,
               is_int8 && params->scales_each_channel ? n.gates * n.dhc : 1, description);
    add_scales(problem, "wei_proj_scales", RNN_WEI_PROJ,
               scales_projection && params->scales_each_projected_channel ? n.dic : 1, description);
    if (problem->dropout.probability > 0 || problem->rounding.stochastic)
        description->undefined = "an RNN with dropout or stochastic rounding";
    if (is_int8 && rnn_has_attention(params->cell))
        description->undefined = "an AUGRU's attention in int8";
    if (rnn_has_attention(params->cell) && params->direction != RNN_LEFT_TO_RIGHT)
        description->undefined = "an AUGRU's attention from right to left";
    restate_size(description, "l", n.layers);
    restate_size(description, "t", n.steps);
    description_waive(description, "rank");
    description_waive(description, "skip-nonlinear");
    if (params->cell != RNN_VANILLA)
        description_waive(description, "activation");
    if (params->cell != RNN_VANILLA || params->activation != RNN_RELU)
        description_waive(description, "alpha");
    if (!is_int8)
        description_waive(description, "scaling");
    if (!scales_projection)
        description_waive(description, "scaling-proj");
    if (problem_is_forward(problem))
        description_waive(description, "flags");
}
