#include "backend/onednn/attention/pattern.h"

#include <math.h>

#include "backend/onednn/attention/dequantize.h"

bool pattern_start(struct pattern *pattern, struct lowering *lowering,
                   const struct problem *problem, const struct signature *signature,
                   struct outcome *outcome) {
    lowering->graph = lowering->own_graph = graph_new();
    *pattern = (struct pattern){lowering, lowering->own_graph, signature, sdpa_params(problem),
                                sdpa_geometry(problem)};
    pattern->rank = pattern->geometry.group > 1 ? 5 : 4;
    lowering->fuses = pattern->params->fuses;
    for (const struct argument *at = signature->at; at < signature->at + signature->count; at++) {
        if (!at->strides.rank && strpbrk(at->tag.text, "123456789"))
            return outcome_skip(outcome, SKIP_LIBRARY_LIMIT,
                                "oneDNN Graph takes only strided tensors, and %s has the tag %s",
                                at->name, at->tag.text);
    }
    return dequantize_is_possible(pattern, SDPA_KEY, outcome) &&
           dequantize_is_possible(pattern, SDPA_VALUE, outcome);
}

static int add_tensor(struct pattern *pattern, enum dtype dtype, struct shape shape) {
    const int tensor = graph_add_tensor(pattern->graph, pattern->graph->tensor_count, dtype);
    pattern_tensor(pattern, tensor)->shape = shape;
    pattern_tensor(pattern, tensor)->has_shape = true;
    return tensor;
}

static struct shape with_last_two_swapped(struct shape list) {
    const int64_t last = list.dims[list.rank - 1];
    list.dims[list.rank - 1] = list.dims[list.rank - 2];
    list.dims[list.rank - 2] = last;
    return list;
}

// Gives a tensor the shape and the strides through which the graph sees an argument.
static void bind(struct pattern *pattern, int place, int tensor, bool is_transposed) {
    const struct argument *argument = &pattern->signature->at[place];
    const struct layout layout = lowering_layout(argument);
    struct shape shape = {0};
    struct shape strides = {0};
    for (int axis = 0; axis < argument->shape.rank; axis++) {
        int64_t size = argument->shape.dims[axis];
        if (axis == 1 && pattern->rank == 5) {
            const int64_t group = size == pattern->geometry.heads ? pattern->geometry.group : 1;
            shape_append(&shape, size / group);
            shape_append(&strides, layout.strides[axis] * group);
            size = group;
        }
        shape_append(&shape, size);
        shape_append(&strides, layout.strides[axis]);
    }
    pattern_tensor(pattern, tensor)->shape = is_transposed ? with_last_two_swapped(shape) : shape;
    pattern_tensor(pattern, tensor)->strides =
        is_transposed ? with_last_two_swapped(strides) : strides;
    pattern->lowering->tensors[place] = tensor;
}

// The library's fused kernels take no transposed key that is quantised in groups.
bool pattern_swaps_key(const struct pattern *pattern) {
    const struct layout key = lowering_layout(signature_get(pattern->signature, PORT_KEY, 0));
    return key.strides[2] < key.strides[3] && !sdpa_is_quantized(pattern->params, SDPA_KEY);
}

int pattern_input(struct pattern *pattern, const char *port) {
    const int place = signature_find(pattern->signature, port, 0);
    if (place >= 0 && pattern->lowering->tensors[place] < 0)
        bind(pattern, place,
             add_tensor(pattern, pattern->signature->at[place].dtype, (struct shape){0}),
             port_is(port, PORT_KEY) && pattern_swaps_key(pattern));
    return place < 0 ? -1 : pattern->lowering->tensors[place];
}

void pattern_output(struct pattern *pattern, int tensor, const char *port, bool is_transposed) {
    const int place = signature_find(pattern->signature, port, 0);
    tensor = pattern_convert(pattern, tensor, pattern->signature->at[place].dtype,
                             "an output has another type than the op that makes it");
    bind(pattern, place, tensor, is_transposed);
    pattern_tensor(pattern, tensor)->is_output = true;
}

int pattern_literal(struct pattern *pattern, enum dtype dtype, double value, bool is_host_scalar) {
    struct lowering *lowering = pattern->lowering;
    const int tensor = add_tensor(pattern, dtype, (struct shape){!is_host_scalar, {1}});
    if (lowering->literal_count == COUNT_OF(lowering->literals))
        error_internal("attention's graph has too many fixed numbers");
    pattern_tensor(pattern, tensor)->is_host_scalar = is_host_scalar;
    lowering->literals[lowering->literal_count++] = (struct literal){tensor, value};
    return tensor;
}

int pattern_node(struct pattern *pattern, const char *kind, json_t *attributes, const int *inputs,
                 int input_count, enum dtype dtype, struct shape shape) {
    const int result = add_tensor(pattern, dtype, shape);
    while (input_count > 1 && inputs[input_count - 1] < 0)
        input_count--;
    graph_add_node(pattern->graph, pattern->graph->node_count, catalog_find(kind),
                   attributes ? attributes : json_object(), inputs, input_count, result);
    return result;
}

static struct shape broadcast(struct shape a, struct shape b) {
    struct shape wider = a.rank < b.rank ? b : a;
    const struct shape other = a.rank < b.rank ? a : b;
    for (int64_t axis = 0, shift = wider.rank - other.rank; axis < other.rank; axis++) {
        if (other.dims[axis] != 1)
            wider.dims[axis + shift] = other.dims[axis];
    }
    return wider;
}

int pattern_binary(struct pattern *pattern, const char *kind, int first, int second,
                   enum dtype dtype) {
    return pattern_node(
        pattern, kind, NULL, (int[]){first, second}, 2, dtype,
        broadcast(pattern_tensor(pattern, first)->shape, pattern_tensor(pattern, second)->shape));
}

// TypeCast goes only to and from f32.
int pattern_convert(struct pattern *pattern, int tensor, enum dtype dtype, const char *cause) {
    for (const struct graph_tensor *from;
         (from = pattern_tensor(pattern, tensor))->dtype != dtype;) {
        if (!pattern->lowering->conversion[0])
            text_copy(pattern->lowering->conversion, sizeof pattern->lowering->conversion, cause);
        tensor = pattern_node(pattern, "TypeCast", NULL, &tensor, 1,
                              from->dtype == DTYPE_F32 ? dtype : DTYPE_F32, from->shape);
    }
    return tensor;
}

int pattern_product(struct pattern *pattern, int first, bool transposes_first, int second,
                    bool transposes_second, enum dtype dtype) {
    struct shape left = pattern_tensor(pattern, first)->shape;
    struct shape right = pattern_tensor(pattern, second)->shape;
    left = transposes_first ? with_last_two_swapped(left) : left;
    right = transposes_second ? with_last_two_swapped(right) : right;
    left.dims[left.rank - 1] = right.dims[right.rank - 2] = 1;
    if (pattern_tensor(pattern, first)->dtype != pattern_tensor(pattern, second)->dtype) {
        first = pattern_convert(pattern, first, DTYPE_F32, "a MatMul's inputs must have one type");
        second =
            pattern_convert(pattern, second, DTYPE_F32, "a MatMul's inputs must have one type");
    }
    const int product = pattern_node(
        pattern, "MatMul",
        json_pack("{s:b,s:b}", "transpose_a", transposes_first, "transpose_b", transposes_second),
        (int[]){first, second}, 2,
        pattern_tensor(pattern, first)->dtype == dtype ? dtype : DTYPE_F32, broadcast(left, right));
    return pattern_convert(pattern, product, dtype,
                           "a MatMul gives only f32 or the type of its inputs");
}

int pattern_stored(struct pattern *pattern, enum sdpa_tensor tensor) {
    return sdpa_is_quantized(pattern->params, tensor)
               ? dequantize_add(pattern, tensor)
               : pattern_input(pattern, tensor == SDPA_KEY ? PORT_KEY : PORT_VALUE);
}

int pattern_scale(struct pattern *pattern, int tensor) {
    const int scale = pattern_input(pattern, PORT_SCORE_SCALE);
    return scale < 0
               ? tensor
               : pattern_binary(pattern,
                                pattern->params->scale == SDPA_SCALE_DIV ? "Divide" : "Multiply",
                                tensor, scale, pattern_tensor(pattern, tensor)->dtype);
}

static int add_index(struct pattern *pattern, int scores, int axis) {
    return pattern_node(pattern, "GenIndex", json_pack("{s:i}", "axis", axis), &scores, 1,
                        DTYPE_S32, pattern_tensor(pattern, scores)->shape);
}

// Whether row + keys - queries >= column, or from the top left corner, row >= column.
static int add_causal_condition(struct pattern *pattern, int scores, bool is_on_host) {
    int row = add_index(pattern, scores, pattern->rank - 2);
    if (pattern->params->mask == SDPA_MASK_BOTTOM_RIGHT) {
        const int keys =
            pattern_literal(pattern, DTYPE_S32, (double)pattern->geometry.keys, is_on_host);
        const int queries =
            pattern_literal(pattern, DTYPE_S32, (double)pattern->geometry.queries, is_on_host);
        row = pattern_binary(pattern, "Add", row, keys, DTYPE_S32);
        row = pattern_binary(pattern, "Subtract", row, queries, DTYPE_S32);
    }
    const int column = add_index(pattern, scores, pattern->rank - 1);
    return pattern_binary(pattern, "GreaterEqual", row, column, DTYPE_U8);
}

int pattern_scores(struct pattern *pattern) {
    const enum dtype dtype = pattern->params->scores_dtype;
    const int query = pattern_input(pattern, PORT_QUERY);
    const int key = pattern_stored(pattern, SDPA_KEY);
    const int product =
        pattern_product(pattern, query, false, key, pattern_swaps_key(pattern), dtype);
    const int scores = pattern_scale(pattern, product);
    // Only a fused pattern takes host scalars, and none has a TypeCast after this product.
    const bool fuses =
        pattern->lowering->fuses && !pattern->stays_unfused &&
        graph_is(&pattern->graph->nodes[pattern_tensor(pattern, product)->producer], "MatMul");
    const int mask = pattern->geometry.is_causal ? add_causal_condition(pattern, scores, fuses)
                                                 : pattern_input(pattern, PORT_MASK);
    if (mask < 0)
        return scores;
    if (!pattern->geometry.is_causal && pattern->params->mask != SDPA_MASK_SELECT)
        return pattern_binary(pattern, "Add", scores, mask, dtype);
    const int hidden = pattern_literal(pattern, dtype, -HUGE_VAL, false);
    pattern_tensor(pattern, mask)->is_boolean = true;
    return pattern_node(pattern, "Select", NULL, (int[]){mask, scores, hidden}, 3, dtype,
                        pattern_tensor(pattern, scores)->shape);
}
