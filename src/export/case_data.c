#include "export/case_data.h"

#include <stdlib.h>
#include <string.h>

#include "check/trial.h"
#include "input/data_folder.h"
#include "problem/op.h"
#include "tensor/buffer.h"
#include "tensor/pack.h"

bool case_data_is_input(const struct case_data *data, int place) {
    const struct argument *argument = &data->signature.at[place];
    return !argument->is_output && shape_count(&argument->shape) > 0 &&
           (!argument_has(argument, PORT_HAS_NO_BUFFER) || argument_is(argument, PORT_OLD_DST));
}

// Elements that a stride of zero puts in one place have one value, which the reference must see.
static bool merge_shared_elements(const struct argument *argument, struct tensor *tensor) {
    struct layout layout = layout_dense(argument->dtype, &argument->shape);
    struct buffer buffer;
    if (!argument->strides.rank)
        return true;
    memcpy(layout.strides, argument->strides.dims, sizeof layout.strides);
    layout.bytes = layout_span(&layout);
    if (!layout_repeats(&layout))
        return true;
    if (!buffer_create(&buffer, layout.bytes))
        return false;
    buffer_poison(&buffer, POISON_FIRST);
    pack_tensor(tensor, &layout, buffer.data);
    pack_extract(buffer.data, &layout, tensor);
    buffer_free(&buffer);
    return true;
}

bool case_data_make(struct data_choice choice, struct arithmetic limits, struct case_data *data,
                    struct error *error) {
    const struct problem *problem = choice.problem;
    const struct signature *signature = &data->signature;
    *data = (struct case_data){problem, "", .limits = limits, .recipe.round = choice.round};
    if (!op_declare(problem, &data->signature, error))
        return false;
    data->tensors = memory_new((size_t)signature->count, sizeof *data->tensors);
    data->given = memory_new((size_t)signature->count, sizeof *data->given);
    for (int i = 0; i < signature->count; i++) {
        if (!tensor_create(&data->tensors[i], signature->at[i].dtype, &signature->at[i].shape))
            return FAIL(error, "there is no memory for the case's data");
    }
    if (problem->settings.data[0] &&
        !data_folder_read(problem, signature, limits, data->tensors, data->given, error))
        return false;
    recipe_make(problem, signature, limits, choice.pass, &data->recipe);
    recipe_fill(&data->recipe, signature, data->given, data->tensors);
    for (int i = 0; i < signature->count; i++) {
        if (case_data_is_input(data, i) &&
            !merge_shared_elements(&signature->at[i], &data->tensors[i]))
            return FAIL(error, "there is no memory for the case's data");
    }
    return true;
}

bool case_data_build_references(struct case_data *data, struct error *error) {
    // The operands are those that a trial with this data has.
    data->operands = trial_operands(&(struct trial){
        .problem = data->problem, .recipe = data->recipe, .tensors = data->tensors});
    data->operands.signature = &data->signature;
    data->operands.structured |= data->is_tiled;
    data->operands.sums_in_bf16 = data->limits.may_sum_in_bf16;
    return references_build(&data->operands, &data->references) ||
           FAIL(error, "there is no memory for the reference");
}

void case_data_free(struct case_data *data) {
    references_free(&data->references);
    for (int i = 0; data->tensors && i < data->signature.count; i++)
        tensor_free(&data->tensors[i]);
    free(data->tensors);
    free(data->given);
    recipe_free(&data->recipe);
    signature_free(&data->signature);
    *data = (struct case_data){0};
}
