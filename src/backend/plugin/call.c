#include "backend/plugin/call.h"

#include <stdlib.h>
#include <string.h>

#include "backend/plugin/layouts.h"
#include "backend/plugin/prepare.h"
#include "problem/op.h"

_Static_assert(DNNPROBE_MAX_RANK == MAX_RANK, "a plug-in's tensors hold every dimension");

static const enum dnnprobe_type types[DTYPE_COUNT] = {
    [DTYPE_F32] = DNNPROBE_F32,         [DTYPE_BF16] = DNNPROBE_BF16,
    [DTYPE_F16] = DNNPROBE_F16,         [DTYPE_S32] = DNNPROBE_S32,
    [DTYPE_S8] = DNNPROBE_S8,           [DTYPE_U8] = DNNPROBE_U8,
    [DTYPE_F64] = DNNPROBE_F64,         [DTYPE_F8_E5M2] = DNNPROBE_F8_E5M2,
    [DTYPE_F8_E4M3] = DNNPROBE_F8_E4M3, [DTYPE_F4_E2M1] = DNNPROBE_F4_E2M1,
    [DTYPE_F4_E3M0] = DNNPROBE_F4_E3M0, [DTYPE_E8M0] = DNNPROBE_E8M0,
    [DTYPE_S4] = DNNPROBE_S4,           [DTYPE_U4] = DNNPROBE_U4,
};

bool plugin_is_constant(const struct argument *argument) {
    const bool is_attribute =
        argument_is(argument, PORT_SCALE) || argument_is(argument, PORT_ZERO_POINT);
    if (is_attribute)
        return argument->index == QUANTIZED_WEI || argument->index == QUANTIZED_DW_WEI;
    return !argument->is_output &&
           (argument_is(argument, PORT_WEI) || argument_is(argument, PORT_BIAS) ||
            argument_is(argument, PORT_DW_WEI) || argument_is(argument, PORT_DW_BIAS) ||
            argument_has(argument, PORT_HOLDS_WEIGHTS));
}

// An output that replaces an input cannot lie otherwise than that does.
static bool is_free(const struct signature *signature, int place) {
    const int old = signature_old_contents(signature);
    return layouts_is_free(&signature->at[place]) && layouts_has_buffer(&signature->at[place]) &&
           !argument_has(&signature->at[place], PORT_IS_DERIVED) &&
           !(place == signature_first_output(signature) && old >= 0 &&
             signature->at[old].is_overwritten);
}

static void show_tensors(struct call *call, const struct signature *signature,
                         const struct layout *layouts) {
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        const bool is_old_dst = argument_is(argument, PORT_OLD_DST);
        struct dnnprobe_tensor *tensor = &call->tensors[i];
        *tensor = (struct dnnprobe_tensor){
            .struct_size = sizeof *tensor,
            .type = types[argument->dtype],
            .flags = (argument->is_output ? DNNPROBE_OUTPUT : 0U) |
                     (plugin_is_constant(argument) ? DNNPROBE_CONSTANT : 0U) |
                     (is_free(signature, i) ? DNNPROBE_FREE_LAYOUT : 0U),
            .rank = (int32_t)argument->shape.rank,
            .name = argument->name,
        };
        memcpy(tensor->dims, argument->shape.dims, sizeof tensor->dims);
        memcpy(tensor->strides, layouts[is_old_dst ? signature_first_output(signature) : i].strides,
               sizeof tensor->strides);
    }
}

static void show_parameters(struct call *call, const struct description *description) {
    const size_t count = (size_t)description->parameter_count;
    call->parameters = memory_new(count + 1, sizeof *call->parameters);
    call->parameter_list = memory_new(count + 1, sizeof(struct dnnprobe_parameter *));
    for (size_t i = 0; i < count; i++) {
        const struct parameter *own = &description->parameters[i];
        call->parameters[i] = (struct dnnprobe_parameter){sizeof *call->parameters, own->count,
                                                          own->name, own->text, own->numbers};
        call->parameter_list[i] = &call->parameters[i];
    }
}

static const struct dnnprobe_tensor *
tensor_of(const struct call *call, const struct signature *signature, const char *port, int index) {
    const int place = signature_find(signature, port, index);
    return place < 0 ? NULL : &call->tensors[place];
}

static void show_post_ops(struct call *call, const struct post_ops *post_ops,
                          const struct signature *signature) {
    struct text texts = {0};
    post_ops_print(&texts, post_ops);
    char *cursor = texts.data;
    for (int i = 0; i < post_ops->count; i++) {
        const struct post_op *own = &post_ops->at[i];
        const bool is_sum = own->algorithm == ALG_SUM;
        words_add(&call->post_op_texts, text_next_field(&cursor, '+'), 0);
        call->post_ops[i] = (struct dnnprobe_post_op){
            .struct_size = sizeof *call->post_ops,
            .alpha = is_sum ? own->scale : own->alpha,
            .beta = is_sum ? (float)own->zero_point : own->beta,
            .name = algorithm_name(own->algorithm),
            .text = call->post_op_texts.items[i].text,
            .operand = is_sum ? tensor_of(call, signature, PORT_OLD_DST, 0)
                              : tensor_of(call, signature, PORT_OPERAND, i),
            .condition = tensor_of(call, signature, PORT_CONDITION, i),
        };
        call->post_op_list[i] = &call->post_ops[i];
    }
    text_free(&texts);
}

void call_make(struct call *call, const struct problem *problem, const struct signature *signature,
               const struct description *description, const struct layout *layouts) {
    *call = (struct call){
        .tensors = memory_new((size_t)signature->count, sizeof *call->tensors),
        .listed = memory_new((size_t)signature->count, sizeof(struct dnnprobe_tensor *)),
    };
    int listed = 0;
    for (int i = 0; i < signature->count; i++) {
        if (!argument_is(&signature->at[i], PORT_OLD_DST))
            call->listed[listed++] = &call->tensors[i];
    }
    show_tensors(call, signature, layouts);
    show_parameters(call, description);
    show_post_ops(call, &problem->post_ops, signature);
    call->shown = (struct dnnprobe_call){
        .struct_size = sizeof call->shown,
        .tensor_count = listed,
        .parameter_count = description->parameter_count,
        .post_op_count = (int32_t)problem->post_ops.count,
        .op = problem->op->name,
        .tensors = call->listed,
        .parameters = call->parameter_list,
        .post_ops = call->post_op_list,
    };
}

void call_free(struct call *call) {
    free(call->tensors);
    free((void *)call->listed);
    free(call->parameters);
    free((void *)call->parameter_list);
    words_free(&call->post_op_texts);
    *call = (struct call){0};
}

static bool check_strides(const struct argument *argument, const struct shape *strides,
                          struct error *error) {
    for (int axis = 0; axis < strides->rank; axis++) {
        if (strides->dims[axis] < (argument->shape.dims[axis] > 1) ||
            strides->dims[axis] > MAX_ELEMENTS)
            return FAIL(error, "dimension %d cannot have the stride %lld", axis,
                        (long long)strides->dims[axis]);
    }
    return layout_check_strides(&argument->shape, strides, error);
}

bool call_read_layouts(struct call *call, const struct signature *signature, struct layout *layouts,
                       struct error *error) {
    for (int i = 0; i < signature->count; i++) {
        const struct argument *argument = &signature->at[i];
        struct shape strides = {argument->shape.rank};
        const size_t bytes = (size_t)strides.rank * sizeof *strides.dims;
        memcpy(strides.dims, call->tensors[i].strides, bytes);
        if (!layouts_has_buffer(argument) || memcmp(strides.dims, layouts[i].strides, bytes) == 0)
            continue;
        if (!is_free(signature, i))
            return FAIL(error, "it changes the strides of %s, which the case has fixed",
                        argument->name);
        if (shape_count(&argument->shape) > 0 && !check_strides(argument, &strides, error))
            return FAIL_IN(error, "the strides that it gives %s", argument->name);
        layouts[i] = layouts_with_strides(argument, &strides);
    }
    show_tensors(call, signature, layouts);
    return true;
}

void call_bind(struct call *call, const struct signature *signature, int place, void *data) {
    const int old_dst = signature_find(signature, PORT_OLD_DST, 0);
    call->tensors[place].data = data;
    if (old_dst >= 0 && place == signature_first_output(signature))
        call->tensors[old_dst].data = data;
}
