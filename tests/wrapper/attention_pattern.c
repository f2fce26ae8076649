// Learns the part that each tensor plays in an attention graph, and moves their elements.
#include "attention.h"

#include <stdlib.h>
#include <string.h>

struct pattern {
    size_t ids[ROLE_COUNT]; // one more than the library's; 0 for none
    struct attention_call call;
    int products;          // the MatMuls so far
    size_t op_id, last_id; // of the latest op, and of the latest input
    int place;             // of the next input of that op
};

static struct pattern growing, finished;

// The ops from the backward pattern's Exp on. The one before that has subtracted the statistics.
static int find_backward_role(dnnl_graph_op_kind_t kind, int place) {
    if (kind == dnnl_graph_op_matmul && place == 1)
        return growing.products == 2 ? ROLE_DIFF_DST : ROLE_VALUE;
    return kind == dnnl_graph_op_multiply && place == 0 ? ROLE_GIVEN_DST : -1;
}

static void learn_input(dnnl_graph_op_kind_t kind, int place,
                        const dnnl_graph_logical_tensor_t *input) {
    growing.products += kind == dnnl_graph_op_matmul && place == 0;
    if (kind == dnnl_graph_op_exp)
        growing.ids[ROLE_STATS] = growing.last_id + 1;
    growing.last_id = input->id;
    int role = -1;
    if (growing.ids[ROLE_STATS])
        role = find_backward_role(kind, place);
    else if (kind == dnnl_graph_op_dynamic_dequantize)
        role = (growing.products ? ROLE_VALUE : ROLE_KEY) + place;
    else if (kind == dnnl_graph_op_matmul)
        role = growing.products == 1 ? ROLE_QUERY + place : place ? ROLE_VALUE : -1;
    else if (kind == dnnl_graph_op_multiply || kind == dnnl_graph_op_divide)
        role = place ? ROLE_SCALE : -1;
    else if (!growing.call.is_causal && kind == (place ? dnnl_graph_op_add : dnnl_graph_op_select))
        role = ROLE_MASK;
    if (role >= 0 && !growing.ids[role])
        growing.ids[role] = input->id + 1;
    growing.call.divides |= kind == dnnl_graph_op_divide;
    growing.call.selects |= kind == dnnl_graph_op_select;
    growing.call.is_causal |= kind == dnnl_graph_op_gen_index;
    growing.call.is_bottom_right |= growing.call.is_causal && kind == dnnl_graph_op_add;
}

dnnl_status_t dnnl_graph_op_add_input(dnnl_graph_op_t op,
                                      const dnnl_graph_logical_tensor_t *input) {
    REAL(dnnl_graph_op_add_input);
    dnnl_graph_op_kind_t kind = dnnl_graph_op_wildcard;
    size_t id = 0;
    dnnl_graph_op_get_kind(op, &kind);
    dnnl_graph_op_get_id(op, &id);
    growing.place = id == growing.op_id ? growing.place : 0;
    growing.op_id = id;
    if (wrapper_bug_starts_with("attention-"))
        learn_input(kind, growing.place++, input);
    return real(op, input);
}

dnnl_status_t dnnl_graph_graph_finalize(dnnl_graph_graph_t graph) {
    REAL(dnnl_graph_graph_finalize);
    finished = growing;
    growing = (struct pattern){0};
    return real(graph);
}

float attention_element(const struct attention_tensor *tensor, const int64_t whole[4],
                        const int64_t place[4]) {
    int64_t index = 0;
    for (int axis = 0; axis < 4; axis++)
        index = index * tensor->dims[axis] + place[axis] * tensor->dims[axis] / whole[axis];
    return tensor->at[index];
}

static float load(dnnl_data_type_t type, const void *data, int64_t offset) {
    uint32_t bits = 0;
    float value = 0;
    switch (type) {
    case dnnl_f32: return ((const float *)data)[offset];
    case dnnl_s32: return (float)((const int32_t *)data)[offset];
    case dnnl_s8: return ((const int8_t *)data)[offset];
    case dnnl_u8:
    case dnnl_boolean: return ((const uint8_t *)data)[offset];
    case dnnl_bf16: bits = (uint32_t)((const uint16_t *)data)[offset] << 16; break;
    default: abort();
    }
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void store(dnnl_data_type_t type, void *data, int64_t offset, float value) {
    uint32_t bits = 0;
    const float rounded = value != value ? value : wrapper_to_bf16(value);
    memcpy(&bits, &rounded, sizeof bits);
    if (type == dnnl_f32)
        ((float *)data)[offset] = value;
    else
        ((uint16_t *)data)[offset] = (uint16_t)(bits >> 16);
}

static int64_t offset_of(const dnnl_graph_logical_tensor_t *logical, int64_t index) {
    int64_t offset = 0;
    for (int axis = logical->ndims - 1; axis >= 0; index /= logical->dims[axis--])
        offset += index % logical->dims[axis] * logical->layout.strides[axis];
    return offset;
}

enum move { MOVE_NOTHING, MOVE_IN, MOVE_OUT };

// The graph has two axes of heads where they come in groups.
static void move(const_dnnl_graph_tensor_t source, struct attention_tensor *tensor, enum move way) {
    dnnl_graph_logical_tensor_t logical;
    void *data = NULL;
    int64_t count = 1;
    dnnl_graph_tensor_get_logical_tensor(source, &logical);
    dnnl_graph_tensor_get_data_handle(source, &data);
    if (way != MOVE_OUT)
        *tensor = (struct attention_tensor){{1, 1, 1, 1}, logical.data_type};
    for (int axis = 0; axis < logical.ndims; axis++) {
        count *= logical.dims[axis];
        if (way != MOVE_OUT)
            tensor->dims[logical.ndims == 5 ? axis - (axis > 1) : axis + 4 - logical.ndims] *=
                logical.dims[axis];
    }
    if (way != MOVE_OUT)
        tensor->at = calloc((size_t)count, sizeof *tensor->at);
    const int64_t length = logical.dims[logical.ndims - 1];
    const int64_t stride = logical.layout.strides[logical.ndims - 1];
    for (int64_t first = 0; way != MOVE_NOTHING && first < count; first += length) {
        const int64_t start = offset_of(&logical, first);
        for (int64_t i = 0; i < length; i++) {
            if (way == MOVE_IN)
                tensor->at[first + i] = load(tensor->type, data, start + i * stride);
            else
                store(tensor->type, data, start + i * stride, tensor->at[first + i]);
        }
    }
}

// The gradients have ascending ids in the order of their roles.
static void move_gradients(const_dnnl_graph_tensor_t *outputs, struct attention_call *call,
                           enum move way) {
    dnnl_graph_logical_tensor_t logical[3];
    for (int i = 0; i < 3; i++)
        dnnl_graph_tensor_get_logical_tensor(outputs[i], &logical[i]);
    int lowest = 0;
    int highest = 0;
    for (int i = 1; i < 3; i++) {
        lowest = logical[i].id < logical[lowest].id ? i : lowest;
        highest = logical[i].id > logical[highest].id ? i : highest;
    }
    if (lowest == highest)
        abort();
    move(outputs[lowest], &call->tensors[ROLE_DIFF_VALUE], way);
    move(outputs[3 - lowest - highest], &call->tensors[ROLE_DIFF_VALUE + 1], way);
    move(outputs[highest], &call->tensors[ROLE_DIFF_VALUE + 2], way);
}

bool attention_stands_in(size_t input_count, const_dnnl_graph_tensor_t *inputs,
                         const_dnnl_graph_tensor_t *outputs) {
    if (!wrapper_bug_starts_with("attention-"))
        return false;
    struct attention_call call = finished.call;
    for (size_t i = 0; i < input_count; i++) {
        dnnl_graph_logical_tensor_t logical;
        dnnl_graph_tensor_get_logical_tensor(inputs[i], &logical);
        for (int role = 0; role < ROLE_DST; role++) {
            if (finished.ids[role] == logical.id + 1 && !call.tensors[role].at)
                move(inputs[i], &call.tensors[role], MOVE_IN);
        }
    }
    if (!call.tensors[ROLE_QUERY].at || !call.tensors[ROLE_KEY].at || !call.tensors[ROLE_VALUE].at)
        abort();
    if (call.tensors[ROLE_STATS].at) {
        move_gradients(outputs, &call, MOVE_NOTHING);
        attention_backward_kernel(&call);
        move_gradients(outputs, &call, MOVE_OUT);
    } else {
        move(outputs[0], &call.tensors[ROLE_DST], MOVE_NOTHING);
        attention_kernel(&call);
        move(outputs[0], &call.tensors[ROLE_DST], MOVE_OUT);
    }
    for (int role = 0; role < ROLE_COUNT; role++)
        free(call.tensors[role].at);
    return true;
}
