#include "backend/onednn/attention/backward.h"

enum { GROUP_AXIS = 2 };

static enum dtype dtype_of(const struct pattern *pattern, int tensor) {
    return pattern_tensor(pattern, tensor)->dtype;
}

// The library aborts on a sum of one element, so there is none, and the pattern does not fuse.
static int add_sum(struct pattern *pattern, int tensor, int axis) {
    struct shape shape = pattern_tensor(pattern, tensor)->shape;
    if (shape.dims[axis] == 1)
        return tensor;
    shape.dims[axis] = 1;
    return pattern_node(pattern, "ReduceSum",
                        json_pack("{s:[i],s:b}", "axes", axis, "keep_dims", true), &tensor, 1,
                        dtype_of(pattern, tensor), shape);
}

// The library's pattern has this conversion, so it is no cause of a failure to fuse.
static int add_narrowing(struct pattern *pattern, int tensor, enum dtype dtype) {
    return dtype == DTYPE_F32 ? tensor
                              : pattern_node(pattern, "TypeCast", NULL, &tensor, 1, dtype,
                                             pattern_tensor(pattern, tensor)->shape);
}

// The transposed weights times `factor`, summed over the heads that share a key and a value.
static int add_sum_over_queries(struct pattern *pattern, int weights, int factor,
                                enum sdpa_tensor of) {
    const int of_heads =
        pattern_product(pattern, weights, true, factor, false, pattern->params->dtypes[of]);
    return pattern->geometry.group > 1 ? add_sum(pattern, of_heads, GROUP_AXIS) : of_heads;
}

static int add_probabilities(struct pattern *pattern) {
    const int scores = pattern_scores(pattern);
    const int exponents =
        pattern_binary(pattern, "Subtract", scores, pattern_input(pattern, PORT_STATS), DTYPE_F32);
    return pattern_node(pattern, "Exp", NULL, &exponents, 1, DTYPE_F32,
                        pattern_tensor(pattern, exponents)->shape);
}

// scale p (diff_dst.v - diff_dst.dst)
static int add_gradient_of_scores(struct pattern *pattern, int probabilities, int incoming) {
    const int slopes = pattern_product(pattern, incoming, false, pattern_input(pattern, PORT_VALUE),
                                       true, DTYPE_F32);
    const int products =
        pattern_binary(pattern, "Multiply", pattern_input(pattern, PORT_DST), incoming, DTYPE_F32);
    const int gaps = pattern_binary(pattern, "Subtract", slopes,
                                    add_sum(pattern, products, pattern->rank - 1), DTYPE_F32);
    return pattern_scale(pattern,
                         pattern_binary(pattern, "Multiply", probabilities, gaps, DTYPE_F32));
}

static bool has_one_type(const struct sdpa_params *params) {
    for (int i = 1; i < SDPA_TENSORS; i++) {
        if (params->dtypes[i] != params->dtypes[0])
            return false;
    }
    return true;
}

// With conversions inside it, the library's search for the pattern may abort.
bool backward_add_attention(struct pattern *pattern, struct outcome *outcome) {
    if (pattern->lowering->fuses && !has_one_type(pattern->params))
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                            "attention's backward pattern has one type for all tensors; "
                            "--fuse=false takes several");
    pattern->stays_unfused =
        pattern->params->scale == SDPA_SCALE_NONE || pattern->geometry.value_size == 1;
    const int probabilities = add_probabilities(pattern);
    const int query = pattern_input(pattern, PORT_QUERY);
    const int incoming = pattern_input(pattern, PORT_DIFF_DST);
    const int narrow = add_narrowing(pattern, probabilities, dtype_of(pattern, incoming));
    pattern_output(pattern, add_sum_over_queries(pattern, narrow, incoming, SDPA_VALUE),
                   PORT_DIFF_VALUE, false);

    const int weights =
        add_narrowing(pattern, add_gradient_of_scores(pattern, probabilities, incoming),
                      dtype_of(pattern, query));
    pattern_output(pattern, add_sum_over_queries(pattern, weights, query, SDPA_KEY), PORT_DIFF_KEY,
                   true);
    pattern_output(pattern,
                   pattern_product(pattern, weights, false, pattern_input(pattern, PORT_KEY),
                                   !pattern_swaps_key(pattern), dtype_of(pattern, query)),
                   PORT_DIFF_QUERY, false);
    return true;
}
