// Bugs in a fused partition. Each changes an op on its way into the library's graph, or a tensor on
// its way into a partition.
#include "attention.h"

#include <oneapi/dnnl/dnnl_graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dnnl_graph_op_kind_t latest_kind;

static dnnl_graph_op_kind_t exchanged(dnnl_graph_op_kind_t kind, dnnl_graph_op_kind_t a,
                                      dnnl_graph_op_kind_t b) {
    return kind == a ? b : kind == b ? a : kind;
}

dnnl_status_t dnnl_graph_op_create(dnnl_graph_op_t *op, size_t id, dnnl_graph_op_kind_t kind,
                                   const char *verbose_name) {
    REAL(dnnl_graph_op_create);
    if (wrapper_bug_is("graph-swaps-unary"))
        kind = exchanged(kind, dnnl_graph_op_tanh, dnnl_graph_op_sigmoid);
    if (wrapper_bug_is("graph-swaps-binary"))
        kind = exchanged(kind, dnnl_graph_op_add, dnnl_graph_op_multiply);
    if (wrapper_bug_is("graph-file-replaced"))
        rename("later.json", "g.json");
    latest_kind = kind;
    return real(op, id, kind, verbose_name);
}

dnnl_status_t dnnl_graph_op_set_attr_s64(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const int64_t *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_s64);
    static const int64_t zero = 0;
    const bool drops =
        name == dnnl_graph_op_attr_zps && value_len == 1 &&
        wrapper_bug_is(latest_kind == dnnl_graph_op_quantize ? "graph-drops-dst-zero-point"
                                                             : "graph-drops-src-zero-point");
    return real(op, name, drops ? &zero : value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_f32(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const float *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_f32);
    const float rounded = wrapper_to_bf16(*value);
    const float tenth = *value / 10;
    const bool rounds = value_len == 1 && wrapper_bug_is("graph-rounds-parameters");
    if (name == dnnl_graph_op_attr_epsilon && wrapper_bug_is("graph-shrinks-epsilon"))
        return real(op, name, &tenth, value_len);
    return real(op, name, rounds ? &rounded : value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_str(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                         const char *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_str);
    if (latest_kind == dnnl_graph_op_gelu && wrapper_bug_is("graph-approximates-gelu"))
        return real(op, name, "gelu_tanh", strlen("gelu_tanh"));
    return real(op, name, value, value_len);
}

dnnl_status_t dnnl_graph_op_set_attr_bool(dnnl_graph_op_t op, dnnl_graph_op_attr_t name,
                                          const uint8_t *value, size_t value_len) {
    REAL(dnnl_graph_op_set_attr_bool);
    static const uint8_t no = 0;
    const bool counts =
        name == dnnl_graph_op_attr_exclude_pad && wrapper_bug_is("graph-counts-padding");
    return real(op, name, counts ? &no : value, value_len);
}

// A partition's input, which must be dense and row-major.
struct input {
    dnnl_graph_tensor_t tensor; // NULL if the partition lacks it
    unsigned char *data;
    size_t bytes, row_bytes, element_bytes;
};

static struct input find_input(size_t count, const_dnnl_graph_tensor_t *inputs, long id) {
    REAL(dnnl_graph_tensor_get_data_handle);
    __typeof__(dnnl_graph_tensor_get_logical_tensor) *describe = NULL;
    wrapper_find_real("dnnl_graph_tensor_get_logical_tensor", (void *)&describe);
    for (size_t i = 0; i < count; i++) {
        dnnl_graph_logical_tensor_t logical;
        describe(inputs[i], &logical);
        if (logical.id != (size_t)id)
            continue;
        const bool is_byte = logical.data_type == dnnl_u8 || logical.data_type == dnnl_s8;
        const size_t size = is_byte ? 1 : logical.data_type == dnnl_bf16 ? 2 : 4;
        struct input input = {NULL, NULL, size, size, size};
        memcpy((void *)&input.tensor, (const void *)&inputs[i], sizeof(void *));
        real(inputs[i], (void **)&input.data);
        for (int axis = 0; axis < logical.ndims; axis++) {
            input.bytes *= (size_t)logical.dims[axis];
            input.row_bytes = size * (size_t)logical.dims[axis];
        }
        return input;
    }
    return (struct input){0};
}

// These bugs are named NAME:ID:N. They change a copy of the tensor with that id.
static void change_input(const struct input *input, long n, unsigned char *copy) {
    const size_t shift = (size_t)n * input->element_bytes;
    memcpy(copy, input->data, input->bytes);
    if (wrapper_bug_starts_with("graph-input-loses-row"))
        memset(copy + (size_t)n * input->row_bytes, 0, input->row_bytes);
    for (size_t i = 0; wrapper_bug_starts_with("graph-input-rotated") && i < input->bytes; i++)
        copy[i] = input->data[(i + shift) % input->bytes];
    for (size_t i = 0; wrapper_bug_starts_with("graph-input-tf32") && i < input->bytes / 4; i++)
        ((float *)copy)[i] = wrapper_to_tf32(((float *)copy)[i]);
    if (wrapper_bug_starts_with("graph-input-plus"))
        *(int32_t *)copy += (int32_t)n;
    if (wrapper_bug_starts_with("graph-input-one"))
        *(float *)copy = 1;
}

static void point_to(const struct input *input, void *data) {
    REAL(dnnl_graph_tensor_set_data_handle);
    if (input->tensor)
        real(input->tensor, data);
}

dnnl_status_t
dnnl_graph_compiled_partition_execute(const_dnnl_graph_compiled_partition_t compiled_partition,
                                      dnnl_stream_t stream, size_t num_inputs,
                                      const_dnnl_graph_tensor_t *inputs, size_t num_outputs,
                                      const_dnnl_graph_tensor_t *outputs) {
    REAL(dnnl_graph_compiled_partition_execute);
    if (wrapper_bug_is("writes-nothing") || attention_stands_in(num_inputs, inputs, outputs))
        return dnnl_success;
    if (!wrapper_bug_starts_with("graph-input-"))
        return real(compiled_partition, stream, num_inputs, inputs, num_outputs, outputs);

    const char *name = getenv("DNNPROBE_TEST_BUG");
    char *rest = name ? strchr(name, ':') : NULL;
    if (!rest)
        abort();
    const struct input input = find_input(num_inputs, inputs, strtol(rest + 1, &rest, 10));
    const long n = strtol(rest + 1, NULL, 10);
    const struct input other = wrapper_bug_starts_with("graph-input-swapped")
                                   ? find_input(num_inputs, inputs, n)
                                   : (struct input){0};
    unsigned char *copy = malloc(input.bytes + 1);
    if (input.tensor)
        change_input(&input, n, copy);
    point_to(&input, other.tensor ? other.data : copy);
    point_to(&other, copy);
    const dnnl_status_t status =
        real(compiled_partition, stream, num_inputs, inputs, num_outputs, outputs);
    point_to(&input, input.data);
    point_to(&other, other.data);
    free(copy);
    return status;
}
