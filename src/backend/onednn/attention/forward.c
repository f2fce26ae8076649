#include "backend/onednn/attention/forward.h"

// The probabilities have the type of the value, as the second product needs.
static int add_softmax(struct pattern *pattern, int scores) {
    const struct sdpa_params *params = pattern->params;
    const enum dtype dtype = sdpa_product_dtype(params, SDPA_VALUE);
    const bool can_give_type = params->scores_dtype == DTYPE_F32 || params->scores_dtype == dtype;
    json_t *attributes = json_pack("{s:i}", "axis", pattern->rank - 1);
    if (params->softmax == SDPA_INF_AS_ZERO)
        json_object_set_new(attributes, "mode", json_string("inf_as_zero"));
    const int probabilities =
        pattern_node(pattern, "SoftMax", attributes, &scores, 1, can_give_type ? dtype : DTYPE_F32,
                     pattern_tensor(pattern, scores)->shape);
    if (signature_get(pattern->signature, PORT_STATS, 0)) {
        const int stats = pattern_input(pattern, PORT_STATS);
        graph_add_output(pattern->graph, pattern_tensor(pattern, probabilities)->producer, stats);
        pattern_output(pattern, stats, PORT_STATS, false);
    }
    return pattern_convert(pattern, probabilities, dtype,
                           "a SoftMax of 16-bit scores gives only f32 or their type");
}

void forward_add_attention(struct pattern *pattern) {
    const int probabilities = add_softmax(pattern, pattern_scores(pattern));
    const int value = pattern_stored(pattern, SDPA_VALUE);
    pattern_output(pattern,
                   pattern_product(pattern, probabilities, false, value, false,
                                   pattern->params->dtypes[SDPA_DST]),
                   PORT_DST, false);
}
